import { execFileSync } from "node:child_process";
import { mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import fc from "fast-check";
import { expect, test } from "vitest";
import { printable } from "../src/core/model/text.ts";
import { entryAt, namesIn, removeTreeUnchecked, walkEveryEntry } from "../src/core/os/entries.ts";
import { decodeName, onDisk } from "../src/core/os/file-name.ts";
import { withPinnedUnchecked } from "../src/core/os/pinned.ts";
import { linkText, locate } from "../src/core/os/resolve.ts";
import { walkAsProgram } from "../src/core/os/walk.ts";
import { guardIn } from "./support/guard.ts";
import { describeWith } from "./support/needs.ts";
import { undoWorld } from "./support/undo.ts";
import { testWorld } from "./support/world.ts";

const piece = fc.constantFrom([0x61], [0x0a], [0xe9], [0xff], [0xc3], [0xa9], [0xef, 0xbf, 0xbd], [0xed, 0xb3, 0xa9]);
const name = fc.array(piece, { minLength: 1, maxLength: 3 }).map((pieces) => Buffer.from(pieces.flat()));
const names = fc.uniqueArray(name, { minLength: 3, maxLength: 3, selector: (bytes) => bytes.toString("hex") });
const bytes = (...parts) => Buffer.concat(parts.map((part) => Buffer.from(part)));
const LATIN = Buffer.from("caf\xe9", "latin1");

describeWith("a file system that takes any bytes", process.platform === "linux", "names that are not UTF-8", () => {
  test("are listed, followed, pinned, kept, removed and restored", async () => {
    const world = await undoWorld({ files: {} });
    const [top, guard] = [world.path("top"), await guardIn(world)];
    const listing = () =>
      execFileSync("find", [top, "-printf", "%p %y %m %l\\0"], { encoding: "latin1" }).split("\0").sort();
    const property = fc.asyncProperty(names, fc.constantFrom(1, 20_000), async ([folder, file, link], size) => {
      const content = "x".repeat(size);
      mkdirSync(bytes(top, "/", folder), { recursive: true });
      writeFileSync(bytes(top, "/", folder, "/", file), content);
      symlinkSync(bytes(folder, "/", file), bytes(top, "/", link));
      const [inner, linked] = [`${top}/${decodeName(folder)}`, `${top}/${decodeName(link)}`];
      const path = `${inner}/${decodeName(file)}`;

      expect(namesIn(inner)).toEqual([decodeName(file)]);
      const [visited, walked] = [[], [top]];
      walkEveryEntry(top, (each) => visited.push(each));
      walkAsProgram(top, { skipIgnored: true }, (each) => void walked.push(each.path));
      expect([visited.sort(), walked.sort()]).toEqual(Array(2).fill([top, inner, linked, path].sort()));
      expect(`${top}/${linkText(linked)}`).toBe(path);
      expect(locate(linked)).toMatchObject({ path, stats: { size } });
      expect(withPinnedUnchecked(path, (entry) => readFileSync(onDisk(entry), "utf8"))).toBe(content);

      const before = listing();
      await guard.fs.rm("top", { recursive: true });
      expect(entryAt(top)).toBeUndefined();
      await world.undoLatest();
      expect([listing(), readFileSync(bytes(top, "/", link), "utf8")]).toEqual([before, content]);
      removeTreeUnchecked(top);
    });
    await fc.assert(property, { seed: 5, numRuns: 40 });
  });

  test("are decided like any other", async () => {
    const world = testWorld({ policy: "extends: [coding]" });
    const folder = bytes(world.project, "/", LATIN);
    mkdirSync(folder);
    writeFileSync(bytes(folder, "/a"), "x");
    await world.ambit(["trust", "--yes"]);
    const check = (command) => world.ambit(["check", "shell", command]);
    expect((await check("grep -r x .")).status).toBe(0);
    writeFileSync(bytes(folder, "/.env"), "x");
    expect((await check("cat */.env")).stdout).toMatch(/^deny .*caf\\xe9\/\.env/m);
  });

  test("cannot stand in for another name", async () => {
    const world = await undoWorld({ files: { "~/secret": "decoy" } });
    expect(() => locate(world.path("\udc2eenv"))).toThrow("not a valid path");
    symlinkSync(world.path("~/secret"), world.path("a\ufffd"));
    await expect(world.admit("write", "a\udce9")).rejects.toThrow("another name");
    await world.admit("write", "b\udce9");
  });
});

test("bytes that are not UTF-8 are shown as escapes", () => {
  expect(printable(`${decodeName(LATIN)} é 💀 \ud800\n`)).toBe("caf\\xe9 é 💀 \\ud800\\n");
});
