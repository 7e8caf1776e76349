import { expect, test } from "vitest";
import { CLIENTS } from "../../../src/tools/verify/clients/clients.ts";
import { drive, guard, taskWorld } from "../../hosts/task.ts";
import { button, sees, shows } from "../../support/console.ts";
import { describeSupervised } from "../../support/supervised.ts";

export function realClientCase(visit) {
  describeSupervised("a real client", () => {
    test("has its hook's requests answered and its session undone in the page", async () => {
      const world = taskWorld({ "tidy.js": 'require("fs").unlinkSync("check.js");' });
      await guard(world, "claude-code");
      const page = await visit(world, undefined, { policy: false });
      const { read, write, shell } = CLIENTS["claude-code"].tools;
      const calls = [write(world.path("NOTES.md"), "Noted.\n"), read(world.path(".env")), shell("node tidy.js")];
      await drive(world, "claude-code", calls);
      await shows(() => page.title()).toBe("(1) Sessions · Ambit");

      await page.getByRole("link", { name: "claude-code" }).click();
      await sees(page, "+Noted.");
      await page.getByRole("link", { name: "Problems" }).click();
      await page.getByText("read .env").click();
      await sees(page, /exempt:\s+read:\s+- \.env/);
      await page.getByRole("link", { name: "Review" }).click();
      await button(page, "Apply changes").click();
      await sees(page, "Applied 1 change");
      expect(world.exists("check.js")).toBe(false);

      await page.getByRole("link", { name: "its session" }).click();
      await button(page, "Undo the session…").click();
      await button(page, "Undo").click();
      await sees(page, "Undone:");
      expect([world.exists("check.js"), world.exists("NOTES.md")]).toEqual([true, false]);
    }, 240_000);
  });
}
