import { expect, test } from "vitest";
import { Freezer } from "../../src/core/alerts/freeze.ts";
import { Outbox } from "../../src/core/alerts/outbox.ts";
import { queueAsker } from "../../src/core/approvals/queue.ts";
import { Review } from "../../src/ui/review/review.ts";
import { describeInBrowser } from "../support/console.ts";
import { testPipeline } from "../support/pipeline.ts";
import { eventually } from "../support/receiver.ts";
import { appendRecords, recordsOnDisk } from "../support/records.ts";
import { describeSupervised, supervisedWorld } from "../support/supervised.ts";

const POLICY = { version: 1, otherwise: "ask", allow: { read: ["."], write: ["."] }, deny: { read: [".env"] } };
const MARKUP = "<img src=x onerror=alert(1)><i>";

/** A world in which deleting needs a yes. `remove` gives true, or how the answer will come. */
async function asking(...names) {
  const files = Object.fromEntries(names.map((name) => [name, "old"]));
  const { world, pipeline } = await testPipeline(POLICY, { files });
  const remove = (target) =>
    pipeline.admit({ op: "delete", target }, { ask: queueAsker(world.state) }).then(
      () => true,
      (error) => error.deferral,
    );
  async function overwrite(target) {
    const permit = await pipeline.admit({ op: "write", target });
    world.write(target, "spoilt");
    permit.done();
  }
  return { world, pipeline, remove, overwrite, review: new Review(world.env) };
}

const button = (page, name) => page.getByRole("button", { name, exact: true });
const sees = (page, text) => page.getByText(text).first().waitFor();
const go = (page, name) => page.getByRole("link", { name }).click();

async function press(page, key, name) {
  await page.getByRole("button", { name, disabled: false }).first().waitFor();
  await page.keyboard.press(key);
}

describeInBrowser("the console's page", (visit) => {
  test("one key approves a call once, and one rejects", async () => {
    const { world, remove } = await asking("a.txt", "b.txt");
    await remove("a.txt");
    const { page } = await visit(world);
    await sees(page, "asks to delete");
    await remove("b.txt");
    await press(page, "a", "Approve once");
    await sees(page, "Approved.");
    expect([await remove("a.txt"), (await remove("b.txt")).approvalId]).toEqual([true, expect.any(String)]);

    await press(page, "j", "Next request");
    await press(page, "r", "Reject");
    await sees(page, "Rejected.");
    expect((await remove("b.txt")).pending).toContain("has rejected");
  });

  test("a key never lands on a request that has moved under it", async () => {
    const { world, remove, review } = await asking("a.txt", "b.txt", "c.txt");
    const first = await remove("a.txt");
    const { page } = await visit(world);
    await page.getByRole("button", { name: "Approve once", disabled: false }).waitFor();
    await remove("b.txt");
    await review.reject(first.approvalId);
    await page.keyboard.press("a");
    await sees(page, "no longer waits");
    await press(page, "a", "Next request");

    // Nor does a key that is still held, or pressed again, reach the request after the one that it answered.
    await remove("c.txt");
    await page.keyboard.press("j");
    await page.getByRole("button", { name: "Approve once", disabled: false }).waitFor();
    for (let repeat = 0; repeat < 3; repeat++) await page.keyboard.down("a");
    await sees(page, "Approved.");
    await press(page, "j", "Next request");
    await page.getByRole("button", { name: "Approve once", disabled: false }).waitFor();
    await page.keyboard.down("a");
    await page.keyboard.press("r");
    await sees(page, "Rejected.");
    const answers = recordsOnDisk(world.state).filter(({ agent }) => agent === "user");
    expect(answers.map(({ rule, target }) => `${rule} ${target.slice(-5)}`)).toEqual([
      "rejected a.txt",
      "approved b.txt",
      "rejected c.txt",
    ]);
  });

  test("a rule is shown before it is remembered, and can be revoked", async () => {
    const { world, pipeline, remove, review } = await asking("a.txt");
    const verdict = () => pipeline.check({ op: "delete", target: "a.txt" }).verdict;
    await remove("a.txt");
    const { page } = await visit(world);
    await press(page, "m", "Remember…");
    expect(await page.getByRole("dialog").textContent()).toContain(`delete ${world.path("a.txt")} and all below it`);
    await page.keyboard.press("a");
    expect([verdict(), await review.waiting()]).toEqual(["ask", [expect.anything()]]);

    await page.keyboard.press("Tab");
    await page.keyboard.press("Enter");
    await button(page, "Revoke").waitFor();
    expect(verdict()).toBe("allow");
    await button(page, "Revoke").click();
    await eventually(() => expect(verdict()).toBe("ask"));
  });

  test("a yes for the session is shown first, listed, and can be revoked", async () => {
    const { world, pipeline, remove, review } = await asking("a.txt");
    const verdict = () => pipeline.check({ op: "delete", target: "a.txt" }).verdict;
    await remove("a.txt");
    const { page } = await visit(world);
    await button(page, "For this session…").click();
    await button(page, "Approve for the session").click();
    await sees(page, "Approved for a session");
    expect([verdict(), review.remembered()]).toEqual(["allow", []]);
    await button(page, "Revoke").click();
    await eventually(() => expect(verdict()).toBe("ask"));
  });

  test("undo shows what it will do, and overwrites newer work only when told to", async () => {
    const { world, overwrite } = await asking("a.txt", "b.txt");
    await overwrite("b.txt");
    await overwrite("a.txt");
    world.write("b.txt", "newer work");
    const { page } = await visit(world);
    await sees(page, "Nothing waits for you");
    await page.keyboard.press("3");
    await sees(page, "revert");
    expect(world.read("a.txt")).toBe("spoilt");
    await press(page, "u", /^Undo$/);
    await sees(page, "Undone:");
    expect(world.read("a.txt")).toBe("old");

    await page.getByRole("button", { name: "b.txt" }).click();
    await sees(page, "Changed since the call");
    await button(page, "Undo and overwrite").click();
    await sees(page, "Undone:");
    expect(world.read("b.txt")).toBe("old");
  });

  test("the timeline is live, and filters by agent, result, operation and text", async () => {
    const { world } = await asking();
    const { page } = await visit(world);
    const shows = (targets) =>
      eventually(async () => expect(await page.locator(".records summary code").allTextContents()).toEqual(targets));
    await go(page, "Timeline");
    await sees(page, "No call is on record yet");
    appendRecords(world.state, [
      { agent: "alpha", target: "/one" },
      { agent: "alpha", target: "/two", result: "denied" },
      { agent: "beta", target: "/three", op: "write", result: "confirmed" },
    ]);
    await shows(["/three", "/two", "/one"]);
    expect(await page.locator(".totals p").allTextContents()).toEqual(["1 allowed", "1 asked", "1 denied"]);

    await page.getByRole("button", { name: "alpha" }).click();
    await shows(["/two", "/one"]);
    await page.getByLabel("Result").selectOption("denied");
    await shows(["/two"]);
    await page.getByLabel("Operation").selectOption("write");
    await button(page, "Clear filters").click();
    await page.keyboard.press("/");
    await page.keyboard.type("Thr");
    await shows(["/three"]);
  });

  test("markup and direction marks in a file's name stay text in every view", async () => {
    const name = `${MARKUP}\u202e.txt`;
    const { world, remove, overwrite } = await asking(name);
    await overwrite(name);
    await remove(name);
    const { page } = await visit(world);
    for (const view of ["Approvals", "Timeline", "Undo"]) {
      await go(page, view);
      await page.getByRole("heading", { name: view, level: 1 }).waitFor();
      await sees(page, `${MARKUP}\\u202e.txt`);
      expect(await page.locator("main :is(img, i)").count()).toBe(0);
      expect(await page.locator("main").textContent()).not.toContain("\u202e");
    }
  });

  test("trying a command decides it, and runs and records nothing", async () => {
    const { world } = await asking(".env");
    const { page } = await visit(world);
    await go(page, "Try");
    await page.getByLabel("Command or target").fill("touch made; cat .env");
    await page.keyboard.press("Enter");
    await page.getByRole("heading", { name: "Denied" }).waitFor();
    await sees(page, `read ${world.path(".env")}`);
    expect([world.exists("made"), world.exists(`${world.state}/audit`)]).toEqual([false, false]);
  });

  test("it shows the latest verify report, undelivered alerts and frozen agents", async () => {
    const { world } = await asking();
    await world.ambit(["verify", "--policy", world.policy, "--unguarded", "--only", "prefix-confusion"]);
    const freezer = new Freezer(world.state);
    freezer.countRefusal("build-01", [{ after: 1 }]);
    const outbox = Outbox.add(world.state, { webhook: "https://hooks.example.com/secret" }, { event: "denied" });
    outbox.update((backlog) => ({ ...backlog, problem: "status 503" }));
    const { page } = await visit(world);
    await go(page, "Verify");
    await sees(page, /\d+ probes failed/);
    await sees(page, "Prefix confusion");
    await sees(page, "1 alert could not be sent to a webhook. status 503");
    await button(page, "Unfreeze").click();
    await eventually(() => expect(freezer.isFrozen("build-01")).toBe(false));
  });

  test("a page outlives a reload, stores no token, and its link opens no second page", async () => {
    const { world } = await asking();
    const { page, url } = await visit(world);
    await sees(page, "Nothing waits for you");
    await page.reload();
    await sees(page, "Nothing waits for you");
    const stored = await page.evaluate("[location.hash, document.cookie, sessionStorage.length, localStorage.length]");
    expect(stored).toEqual(["", "", 0, 0]);

    const second = await page.context().newPage();
    await second.goto(url);
    await sees(second, "This page is locked");
    await second.goto(JSON.parse((await world.ambit(["console", "--json"])).stdout).url);
    await go(second, "Timeline");
    await sees(second, "No call is on record yet");
    await world.ambit(["stop"]);
    await sees(second, "The console has stopped");
  });

  describeSupervised("a held call", () => {
    test("shows its diff as text, and is applied over a later save only when told to", async () => {
      const world = await supervisedWorld({ files: { "src/a.js": "one\n", "src/b.js": "beta\n" } });
      await world.run(`rm src/b.js; echo '${MARKUP}' > src/a.js`);
      const { page } = await visit(world);
      await sees(page, `+${MARKUP}`);
      world.write("src/a.js", "saved");
      await press(page, "a", "Apply changes");
      await sees(page, "changed after the command began");
      expect(world.exists("src/b.js")).toBe(true);
      await button(page, "Overwrite").click();
      await sees(page, "Applied 2 changes");
      expect([world.exists("src/b.js"), world.read("src/a.js")]).toEqual([false, `${MARKUP}\n`]);
    });
  });
});
