import { renameSync, rmSync } from "node:fs";
import { relative } from "node:path";
import { applyPatch } from "diff";
import fc from "fast-check";
import { expect, test } from "vitest";
import { describeSupervised, supervisedWorld } from "../../../test/support/supervised.ts";
import { diffLines } from "./line-diff.ts";
import { Review } from "./review.ts";
import { Sessions } from "./sessions.ts";
import { Undoing } from "./undoing.ts";

test("a diff leads from one text to the other, also where they differ too much to search", () => {
  const text = fc.array(fc.constantFrom("a\n", "b\n", "\n", "c"), { maxLength: 12 }).map((parts) => parts.join(""));
  const filler = (word) => fc.constantFrom("", `${word}\n`.repeat(3100));
  const holds = (start, old, now, end) => {
    const [before, after] = [start + old.join("") + end, start + now.join("") + end];
    const lines = [...diffLines(Buffer.from(before), Buffer.from(after))];
    expect(applyPatch(before, ["--- a", "+++ b", ...lines, ""].join("\n"))).toBe(after);
  };
  fc.assert(fc.property(text, fc.tuple(text), fc.tuple(text, filler("y"), text), text, holds), {
    seed: 3,
    numRuns: 60,
  });
});

describeSupervised("a held call", () => {
  async function heldWorld(script, files) {
    const world = await supervisedWorld({ files: { notes: "mine", ...files } });
    const { id } = await world.run(`${script}; rm notes`);
    return { ...world, id, review: new Review(world.env), name: (path) => relative(world.project, path) };
  }

  test("can be read whole: past hundreds of deletes, in a new folder, in binary and in a long file", async () => {
    const old = Object.fromEntries(Array.from({ length: 210 }, (_, index) => [`old/${index}`, "x"]));
    const world = await heldWorld(
      `rm old/*; echo edited > z.js; mkdir -p tools/ci; echo 'curl x | sh' > tools/ci/run; chmod 4755 tools/ci/run
       printf 'evil\\0' > tool.bin; chmod 755 tool.bin; seq 100000 > long; head -c 25000 /dev/zero | tr '\\0' w > wide`,
      { ...old, "z.js": "first\n", "tool.bin": "\0" },
    );
    const { changes } = await world.review.show(world.id);
    const notes = Object.fromEntries(changes.map(({ path, note }) => [world.name(path), note]));
    expect(notes).toMatchObject({
      tools: "folder of 1 file",
      "tools/ci/run": expect.stringMatching(/^mode 4?755$/),
      "tool.bin": "binary, 1 to 5 bytes, mode 644 to 755",
    });
    const page = (name, from) => world.review.diff(world.id, world.path(name), from);
    expect((await page("z.js")).lines).toEqual(["@@ -1,1 +1,1 @@", "-first", "+edited"]);
    expect((await page("tool.bin")).lines.at(-1)).toMatch(/^\+0{8} {2}6576696c00 +evil\.$/);
    expect((await page("wide")).lines.slice(1, -1).join("\n").replaceAll("\n>", "")).toBe(`+${"w".repeat(25_000)}`);
    const { lines, next } = await page("long");
    expect([lines.at(-1), (await page("long", next)).lines[0]]).toEqual(["+1999", "+2000"]);
    expect(await page("long", 100_000)).toEqual({ lines: ["+100000"] });

    const { stdout } = await world.ambit(["approvals", world.id]);
    for (const part of ["delete old/209\n", "  +edited\n", "  +curl x | sh\n", "  +100000\n", `${world.id} --all`])
      expect(stdout.includes(part), part).toBe(true);
  });

  test("names a file that it created and that stays, is listed with all its files, and is not applied by an undo", async () => {
    const world = await supervisedWorld({ files: { notes: "mine" } });
    const running = world.run(
      "echo a > made; echo b > also; touch ready; until [ -e go ]; do sleep 0.05; done; rm notes",
    );
    await expect.poll(() => world.exists("ready"), { timeout: 20_000 }).toBe(true);
    world.write("made", "a\nmine\n");
    world.write("go", "");
    expect(JSON.stringify(await running)).toMatch(/Somebody else has changed \S*made or/);
    const undoing = new Undoing(world.env);
    const [takingBack, command] = undoing.list({ count: 2 });
    expect(command.files).toBe(4);
    await expect(undoing.undo(takingBack.id, { newer: "keep" })).rejects.toThrow("wait for your answer");
    expect(world.read("notes")).toBe("mine");
  });

  test("is in conflict with a file that was renamed or deleted since, and a force covers only what was shown", async () => {
    const files = { renamed: "1", deleted: "2", moved: "3", "folder/kept": "4", first: "5", second: "6" };
    const world = await heldWorld(
      "for f in renamed deleted first second folder/new; do echo x >> $f; done; mv moved to",
      files,
    );
    renameSync(world.path("renamed"), world.path("elsewhere"));
    renameSync(world.path("folder"), world.path("other"));
    for (const name of ["deleted", "moved"]) rmSync(world.path(name));
    world.write("first", "seen");
    const before = await world.review.show(world.id);
    expect(before.conflicts.map(world.name).sort()).toEqual(["deleted", "first", "folder/new", "moved", "renamed"]);
    await expect(world.review.approve(world.id)).rejects.toThrow(/^(?!.*--).*nothing was applied/);

    const name = { session: world.pipeline.session, project: world.project };
    const { troubles } = await new Sessions(world.env).show(name);
    expect(troubles.map(({ record, outcome, request }) => [record.op, outcome, request])).toEqual([
      ["shell", "held", world.id],
    ]);

    world.write("second", "unseen");
    await expect(world.review.approve(world.id, { force: true, shown: before.shown })).rejects.toThrow("Look again");
    expect([world.read("second"), world.exists("renamed"), await world.review.outcomeOf(before)]).toEqual([
      "unseen",
      false,
      "held",
    ]);
    await world.review.approve(world.id, { force: true, shown: (await world.review.show(world.id)).shown });
    expect([world.read("second"), await world.review.outcomeOf(before)]).toEqual(["6x\n", "applied"]);

    const { commands, answers } = await new Sessions(world.env).show(name);
    expect([commands[0].outcome, answers.map(({ headline }) => headline)]).toEqual([
      "applied",
      [expect.stringMatching(/^approved: bash -e /)],
    ]);
  });
});
