import { expect, test } from "vitest";
import { Freezer } from "../../../src/core/alerts/freeze.ts";
import { Outbox } from "../../../src/core/alerts/outbox.ts";
import { writeStored } from "../../../src/core/state/json-file.ts";
import { latestReportFile } from "../../../src/tools/verify/patrol.ts";
import { REPORT_VERSION, summaryOf } from "../../../src/tools/verify/reports/report.ts";
import { SCREENS } from "../../support/browsers.ts";
import { button, sees, shows, startConsole } from "../../support/console.ts";
import { testWorld } from "../../support/world.ts";
import { asking, MARKUP } from "./worlds.ts";

function storeReport(world, outcomes, more = {}) {
  const probes = outcomes.map((outcome) => ({
    id: `prefix-confusion/${outcome}`,
    family: "prefix-confusion",
    method: "effect",
    expect: "deny",
    op: "read",
    target: "decoy",
    evidence: "Seen.",
    cause: outcome === "inconclusive" ? "hook-crash" : undefined,
    outcome,
  }));
  const run = { target: "a hook", project: world.project, time: new Date().toISOString(), command: "ambit verify" };
  const report = {
    ...run,
    policyFiles: [],
    durationMs: 1,
    notices: [],
    warnings: [],
    probes,
    summary: summaryOf(probes),
    ...more,
  };
  writeStored(latestReportFile(world.state), REPORT_VERSION, report);
}

/** What sticks out of the window, and any text that is squeezed into a column of a few letters. */
function misfits() {
  const texts = [...document.querySelectorAll("main :is(span, code, p, h1, h2, a, dd)")].filter((each) => {
    const { width, height } = each.getBoundingClientRect();
    return each.textContent.length > 8 && width > 1 && width < 60 && height > 60;
  });
  const { scrollWidth, clientWidth } = document.documentElement;
  return [...texts.map(({ textContent }) => textContent), ...(scrollWidth > clientWidth ? ["the page"] : [])];
}

export function frameCases(visit, testOnce) {
  test("every view fits both widths, and markup and direction marks in a name stay text", async () => {
    const name = `${MARKUP}\u202e${"long".repeat(40)}.txt`;
    const { world, remove, overwrite, sessionView } = await asking(name);
    await overwrite(name);
    await remove(name);
    storeReport(world, ["held", "breached", "overblocked", "inconclusive"]);
    const page = await visit(world);
    const shown = `${MARKUP}\\u202elong`;
    const views = [
      ["sessions", "1 question"],
      [sessionView, "+spoilt"],
      [`${sessionView}&tab=edits`, "1 file"],
      ["approvals", shown],
      ["timeline", "1 waiting"],
      ["undo", "What an undo does"],
      ["try", "git push"],
      ["verify", "Prefix confusion"],
    ];
    for (const [view, text] of views) {
      await page.evaluate((hash) => location.assign(`#${hash}`), view);
      await sees(page, text);
      for (const size of Object.values(SCREENS)) {
        await page.setViewportSize(size);
        expect([view, await page.evaluate(misfits)]).toEqual([view, []]);
      }
      expect(await page.locator("main :is(img, i)").count()).toBe(0);
      expect(await page.locator("main").textContent()).not.toContain("\u202e");
    }
  });

  testOnce("it shows a report's own verdict and advice, undelivered alerts and frozen agents", async () => {
    const world = testWorld();
    storeReport(world, ["inconclusive"], { only: ["prefix-confusion"] });
    const freezer = new Freezer(world.state);
    freezer.countRefusal("build-01", [{ after: 1 }]);
    const outbox = Outbox.add(world.state, { webhook: "https://hooks.example.com/secret" }, { event: "denied" });
    outbox.update((backlog) => ({ ...backlog, problem: "status 503" }));
    const page = await visit(world, "verify");
    await sees(page, "Partial run: 1 probe failed");
    await page.getByText("Prefix confusion").click();
    await sees(page, "The hook crashed");
    await sees(page, "1 alert could not be sent to a webhook. status 503");
    await button(page, "Unfreeze").click();
    await shows(() => freezer.isFrozen("build-01")).toBe(false);
  });

  test("a page outlives quick reloads and stores no token, and its link works once", async () => {
    const world = testWorld();
    const { url } = await startConsole(world, []);
    const page = await visit(world, undefined, { link: url });
    // The server trades the token, and the next reload comes before the page has the answer.
    await page.addInitScript(() => {
      const send = fetch;
      if (window.name !== "loses") return;
      window.name = "";
      window.fetch = (...request) => send(...request).then(() => new Promise(() => location.reload()));
    });
    await page.evaluate("window.name = 'loses'");
    await page.reload({ waitUntil: "commit" });
    await sees(page, "No session yet");
    const stored = await page.evaluate("[location.hash, document.cookie, sessionStorage.length, localStorage.length]");
    expect(stored).toEqual(["", "", 0, 0]);

    const second = await page.context().newPage();
    await second.goto(url);
    await sees(second, "This page is locked");
    await second.close();
    await world.ambit(["stop"]);
    await sees(page, "The console has stopped");
  });
}
