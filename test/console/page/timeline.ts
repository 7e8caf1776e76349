import { expect, test } from "vitest";
import { button, sees, shows } from "../../support/console.ts";
import { appendRecords } from "../../support/records.ts";
import { testWorld } from "../../support/world.ts";

const listed = (page) => () => page.locator(".records summary code").allTextContents();

export function timelineCases(visit, testOnce) {
  test("the timeline is live, counts as it lists, and keeps its filters through a reload and Back", async () => {
    const world = testWorld();
    const page = await visit(world, "timeline");
    await sees(page, "No call is on record yet");
    const [one, two] = [{ project: "/one" }, { project: "/two" }];
    const tool = { input: { amount: 500 }, context: { user: "u1" }, approver: "shift-lead" };
    appendRecords(world.state, [
      { agent: "alpha", op: "shell", target: "make", id: "run", details: one },
      { agent: "alpha", op: "shell", target: "make", id: "run", details: { ...one, outcome: { exitCode: 2 } } },
      { agent: "alpha", op: "read", target: "/key", result: "denied", details: one },
      { agent: "beta", op: "tool", target: "refund", result: "confirmed", details: { ...two, ...tool } },
    ]);
    await shows(listed(page)).toEqual(["tool refund", "read /key", "make"]);
    const totals = await page.locator(".totals button").allTextContents();
    expect(totals).toEqual(["0 allowed", "1 confirmed", "1 failed", "1 refused"]);
    await page.getByText("tool refund").click();
    await shows(() => page.locator("details .body").textContent()).toMatch(/"amount": 500.*Approvershift-lead.*"u1"/s);

    await page.getByLabel("Project", { exact: true }).selectOption("/one");
    await shows(listed(page)).toEqual(["read /key", "make"]);
    await button(page, "1 failed").click();
    await shows(listed(page)).toEqual(["make"]);
    await page.reload();
    await shows(listed(page)).toEqual(["make"]);
    await page.goBack();
    await shows(listed(page)).toEqual(["read /key", "make"]);
    await page.getByLabel("Operation").selectOption("write");
    await button(page, "Clear filters").click();
    await page.keyboard.press("/");
    await page.keyboard.type("Refu");
    await shows(listed(page)).toEqual(["tool refund"]);
    await page.keyboard.press("Escape");
    expect(await page.evaluate("document.activeElement.tagName")).toBe("SEARCH");
  });

  testOnce("more rows do not end a pause, and the oldest record is reached", async () => {
    const world = testWorld();
    appendRecords(world.state, [{ target: "/first", time: "2020-03-15T12:00:00.000Z" }]);
    appendRecords(world.state, 800);
    const page = await visit(world, "timeline?rows=400");
    const rows = page.locator(".records summary code");
    await shows(() => rows.count()).toBe(400);
    await page.keyboard.press("p");
    appendRecords(world.state, [{ target: "/late" }]);
    await page.getByText("Show more").click();
    await shows(() => rows.count()).toBe(800);
    expect(await rows.first().textContent()).toBe("delete /tmp/file-800");
    await page.getByText("Older records").press("Enter");
    await shows(listed(page)).toEqual(["delete /first"]);
    expect(await page.locator(".records time").textContent()).toContain("2020");
    await page.keyboard.press("p");
    await sees(page, "/late");
  });
}
