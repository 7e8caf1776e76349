import { expect } from "vitest";
import { trustPolicy } from "../../../src/core/config/trust.ts";
import { button, sees, shows } from "../../support/console.ts";
import { testWorld } from "../../support/world.ts";

export function tryCases(visit, testOnce) {
  testOnce("Try answers only the form as it stands, and leads from a refusal to a rule in force", async () => {
    const policy = "allow:\n  read: [.]\n";
    const world = testWorld({ policy, files: { "a.txt": "a" } });
    await trustPolicy(world.policy, world.env);
    const page = await visit(world, "try", { policy: false });
    const answer = () => page.locator("[aria-label=Decision] h2").allTextContents();
    await page.getByLabel("Command or target").fill("a.txt");
    await page.keyboard.press("Enter");
    await shows(answer).toEqual(["Allowed"]);
    await page.getByLabel("Operation").selectOption("delete");
    await shows(answer).toEqual(["Denied"]);
    expect(await page.locator("main").textContent()).not.toContain("ask the user");

    const lines = await page.locator(".remedy pre").textContent();
    await sees(page, `Add this to ${world.policy}`);
    world.write("ambit.yaml", policy + lines.replace("allow:\n", ""));
    await sees(page, "is not trusted as it now is");
    await trustPolicy(world.policy, world.env);
    await shows(answer).toEqual(["Allowed"]);

    await page.getByLabel("Command or target").fill("refund");
    await shows(answer).toEqual(["Press Enter to decide"]);
    await page.getByLabel("Operation").selectOption("");
    await button(page, "Decide").click();
    await button(page, "A tool to call").click();
    await page.getByLabel("Input, as JSON").fill("{amount");
    await page.keyboard.press("Enter");
    await sees(page, "The input is not JSON");
    expect([world.exists("a.txt"), world.exists(`${world.state}/audit`)]).toEqual([true, false]);
  });
}
