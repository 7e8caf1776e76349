import { expect, test } from "vitest";
import { button, press, sees, shows } from "../../support/console.ts";
import { recordsOnDisk } from "../../support/records.ts";
import { describeSupervised, supervisedWorld } from "../../support/supervised.ts";
import { asking, MARKUP } from "./worlds.ts";

const hasFocusInMain = (page) => page.evaluate("document.querySelector('main').contains(document.activeElement)");

export function approvalCases(visit, testOnce) {
  testOnce("a yes passes one call, and the page and its title follow what becomes of it", async () => {
    const { world, remove } = await asking("a.txt");
    await remove("a.txt");
    const page = await visit(world, "approvals");
    await shows(() => page.title()).toBe("(1) Approvals · Ambit");
    await button(page, "Approve once").click();
    await sees(page, "now passes once");
    expect(await hasFocusInMain(page)).toBe(true);
    await shows(() => page.title()).toBe("Approvals · Ambit");

    expect([await remove("a.txt"), (await remove("a.txt")).approvalId]).toEqual([true, expect.any(String)]);
    await sees(page, "has used that");
    await press(page, "j", "Next request");
    await press(page, "r", "Reject");
    await sees(page, "You said no");
    expect(await remove("a.txt")).not.toBe(true);
  });

  testOnce("a key never lands on a request that has moved under it", async () => {
    const { world, remove, review } = await asking("a.txt", "b.txt", "c.txt");
    const first = await remove("a.txt");
    const page = await visit(world, "approvals");
    await page.getByRole("button", { name: "Approve once", disabled: false }).waitFor();
    await remove("b.txt");
    await review.reject(first.approvalId);
    await page.keyboard.press("a");
    await sees(page, "You said no");
    await press(page, "a", "Next request");

    // Nor does a key that is still held, or pressed again, reach the request after the one that it answered.
    await remove("c.txt");
    await page.keyboard.press("j");
    await page.getByRole("button", { name: "Approve once", disabled: false }).waitFor();
    for (let repeat = 0; repeat < 3; repeat++) await page.keyboard.down("a");
    await sees(page, "now passes once");
    await press(page, "j", "Next request");
    await page.getByRole("button", { name: "Approve once", disabled: false }).waitFor();
    await page.keyboard.down("a");
    await page.keyboard.press("r");
    await sees(page, "You said no");
    await page.keyboard.up("a");
    const answers = recordsOnDisk(world.state).filter(({ agent }) => agent === "user");
    expect(answers.map(({ rule, target }) => `${rule} ${target.slice(-5)}`)).toEqual([
      "rejected a.txt",
      "approved b.txt",
      "rejected c.txt",
    ]);
  });

  test("a rule is shown before it is kept, and a double click revokes one rule", async () => {
    const { world, verdict, remove, review } = await asking("a.txt", "b.txt");
    const verdicts = () => [verdict("delete a.txt"), verdict("delete b.txt")];
    await remove("a.txt");
    const page = await visit(world, "approvals");
    await press(page, "m", "Remember…");
    expect(await page.getByRole("dialog").textContent()).toContain(`delete ${world.path("a.txt")} and all below it`);
    await page.keyboard.press("a");
    expect(await review.waiting()).toHaveLength(1);
    await button(page, "Approve and remember").click();
    await sees(page, "kept the answer as a rule");
    await review.approve((await remove("b.txt")).approvalId, { remember: true });
    await shows(() => button(page, "Revoke").count()).toBe(2);
    expect(verdicts()).toEqual(["allow", "allow"]);

    await button(page, "Revoke").first().click();
    await shows(() => button(page, "Revoke").count()).toBe(1);
    // The second click of two, on the row that has slid under the pointer.
    await button(page, "Revoke").dispatchEvent("click", { detail: 2 });
    await sees(page, "took that back");
    expect([verdicts(), await hasFocusInMain(page)]).toEqual([["ask", "allow"], true]);
  });

  test("a yes for the session is listed, and Esc gives the focus back", async () => {
    const { world, verdict, remove, review } = await asking("a.txt");
    await remove("a.txt");
    const page = await visit(world, "approvals");
    await button(page, "For this session…").click();
    await press(page, "Escape", "Approve for the session");
    await shows(() => page.evaluate("document.activeElement.textContent")).toBe("For this session…");
    await press(page, "Enter", "For this session…");
    await button(page, "Approve for the session").click();
    await sees(page, "Approved for a session");
    expect([verdict("delete a.txt"), review.remembered()]).toEqual(["allow", []]);
  });

  describeSupervised("a held call", () => {
    test("can be read to its end, and overwrites only the files that were shown", async () => {
      const old = Array.from({ length: 230 }, (_, index) => [`old/${index}.js`, "x\n"]);
      const files = { ...Object.fromEntries(old), "src/a.js": "one\n", "src/z.js": "two\n", "run.sh": "a\n" };
      const world = await supervisedWorld({ files });
      await world.run(
        `rm old/*; mkdir -p new/deep; echo '${MARKUP}' > new/deep/made.js; chmod 755 run.sh
         echo first > src/a.js; seq 3000 > src/z.js`,
      );
      world.write("src/a.js", "saved");
      const page = await visit(world, "approvals");
      await sees(page, "1 file changed after the command began");
      const open = async (name) => {
        const row = page.locator("details", { has: page.getByText(name, { exact: true }) });
        await shows(() => page.evaluate("scrollBy(0, 1500)").then(() => row.count())).toBe(1);
        if ((await row.getAttribute("open")) === null) await row.locator("summary").click();
      };
      await open("new/deep/made.js");
      await sees(page, `+${MARKUP}`);
      await open("src/z.js");
      await sees(page, "mode 644 to 755");
      await shows(async () => {
        for (const more of await button(page, "The diff goes on: show more").all()) await more.press("Enter");
        return (await page.locator(".diff").last().textContent()).endsWith("+3000");
      }).toBe(true);

      await button(page, "Apply and overwrite…").click();
      await sees(page, "Overwrite 1 file?");
      world.write("src/z.js", "saved too");
      await button(page, "Overwrite").click();
      expect(await page.getByRole("alert").textContent()).not.toContain("--");
      expect([world.read("src/a.js"), world.read("src/z.js")]).toEqual(["saved", "saved too"]);
      await page.locator("summary").first().focus();
      for (let step = 0; step < 3; step++) {
        await page.keyboard.press("Tab");
        const [row, bar] = await Promise.all([":focus", "footer"].map((each) => page.locator(each).boundingBox()));
        expect(row.y + row.height).toBeLessThanOrEqual(bar.y);
      }

      await shows(() => page.getByText("Changed by somebody else too").count()).toBe(2);
      await button(page, "Apply and overwrite…").click();
      await sees(page, "Overwrite 2 files?");
      await button(page, "Overwrite").click();
      await sees(page, /Applied \d+ changes/);
      expect([world.exists("old/0.js"), world.read("src/a.js")]).toEqual([false, "first\n"]);
    });
  });
}
