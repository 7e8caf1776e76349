import { expect, test } from "vitest";
import { button, press, sees, shows } from "../../support/console.ts";
import { appendRecords } from "../../support/records.ts";
import { asking } from "./worlds.ts";

export function sessionCases(visit, testOnce) {
  testOnce("a session is listed under its project, and shows its diff, commands, problems and hosts", async () => {
    const { world, pipeline, overwrite, remove } = await asking("a.txt", ".env");
    await overwrite("a.txt");
    await remove("a.txt");
    await pipeline.admit({ op: "read", target: ".env" }).catch(() => {});
    const own = { agent: "builder", details: { project: world.project } };
    const command = { ...own, id: "run", op: "shell", target: "npm test" };
    appendRecords(world.state, [
      command,
      { ...command, details: { ...own.details, outcome: { exitCode: 2 } } },
      { ...own, op: "network", target: "https://registry.example/a" },
      { agent: "other", details: { project: "/elsewhere" } },
    ]);
    const page = await visit(world);
    await page.getByRole("heading", { name: "elsewhere" }).waitFor();
    await page.getByLabel("Project", { exact: true }).selectOption(world.project);
    await shows(() => page.locator(".counts span").allTextContents()).toEqual([
      "1 change",
      "1 refusal",
      "1 failure",
      "1 question",
    ]);

    await page.getByRole("link", { name: "builder" }).click();
    await sees(page, "+spoilt");
    const tab = (name) => page.getByRole("link", { name }).click();
    await tab("Commands");
    await sees(page, "exit 2");
    await tab("Hosts");
    await sees(page, "registry.example");
    await tab("Problems");
    await page.getByText("read .env").click();
    await sees(page, "beats every");
    await page.goBack();
    await sees(page, "1 reached");
  });

  test("one file, one call and then all of a session are taken back, and newer work is kept and named", async () => {
    const names = ["a.txt", "b.txt", "c.txt", "d.txt", "e.txt"];
    const { world, overwrite, sessionView } = await asking(...names);
    const contents = () => names.map((name) => world.read(name).trim()).join();
    await overwrite("a.txt", "b.txt", "c.txt");
    await overwrite("d.txt");
    await overwrite("e.txt", "made.txt");
    world.write("c.txt", "mine");
    const page = await visit(world, sessionView);
    const dialog = page.getByRole("dialog");
    async function confirm(name) {
      await button(dialog, name).click();
      await sees(dialog, "Undone:");
      const text = await dialog.textContent();
      await page.keyboard.press("Escape");
      return text;
    }

    await button(page, "Undo… a.txt").click();
    await confirm("Undo");
    expect(contents()).toBe("old,spoilt,mine,spoilt,spoilt");
    await page.getByRole("link", { name: "Edits" }).click();
    await button(page, "Undo… write d.txt").click();
    await confirm("Undo");
    expect(contents()).toBe("old,spoilt,mine,old,spoilt");
    await button(page, "Undo the session…").click();
    expect(await confirm("Undo, but keep newer work")).toMatch(/left\s*c\.txt/);
    expect([contents(), world.exists("made.txt")]).toEqual(["old,old,mine,old,old", false]);
    await page.getByRole("link", { name: "3 Answers" }).waitFor();
  });

  testOnce("an undo overwrites only the newer work that it showed, and its key none", async () => {
    const { world, overwrite } = await asking("a.txt", "b.txt", "c.txt");
    await overwrite("a.txt", "b.txt");
    await overwrite("c.txt");
    for (const name of ["a.txt", "c.txt"]) world.write(name, "mine");
    const page = await visit(world, "undo");
    await press(page, "u", "Undo, but keep newer work");
    await sees(page, "Nothing was undone. Left as found: 1 file.");

    await page.keyboard.press("j");
    await sees(page, "b.txt");
    await page.getByRole("button", { name: "Undo and overwrite 1 file", disabled: false }).waitFor();
    world.write("b.txt", "mine too");
    await button(page, "Undo and overwrite 1 file").click();
    await page.getByRole("alert").waitFor();
    expect(["a.txt", "b.txt", "c.txt"].map(world.read)).toEqual(["mine", "mine too", "mine"]);
    await button(page, "Undo and overwrite 2 files").click();
    await sees(page, "Undone:");
    expect(["a.txt", "b.txt"].map(world.read)).toEqual(["old\n", "old\n"]);
  });
}
