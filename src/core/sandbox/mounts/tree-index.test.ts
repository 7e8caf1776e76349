import { mkdirSync, readdirSync, readFileSync, renameSync, rmSync, statSync, utimesSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import fc from "fast-check";
import { describe, expect, onTestFinished, test } from "vitest";
import { testWorld } from "../../../../test/support/world.ts";
import { pathsIn } from "../../os/entries.ts";
import { TREE_LISTINGS } from "../../state/layout.ts";
import { TreeIndexes } from "./tree-index.ts";

/** More folders than are polled, so that the last ones are watched. */
const FOLDERS = Array.from({ length: 100 }, (_, index) => `f${String(index).padStart(2, "0")}`);

function indexed() {
  const files = Object.fromEntries(FOLDERS.map((folder) => [`${folder}/plain`, ""]));
  const { project, state } = testWorld({ files });
  const asked = [];
  const allows = (path) => asked.push(path) && !path.endsWith("/secret");
  const filter = {
    allows,
    allowsFilesIn: (folder) => (name) => allows(`${folder}/${name}`),
    isUniformBelow: (path) => path.endsWith("/secret"),
    keyWithin: () => "",
  };
  /** The look of a process that has just started. */
  const start = (policyKey = "") => {
    const indexes = new TreeIndexes(state);
    onTestFinished(() => indexes.close());
    return () => indexes.catchUp().then(() => indexes.refused(policyKey, project, filter, []));
  };
  const foldersRead = () => [...new Set(asked.splice(0).map(dirname))];
  return { project, stored: join(state, TREE_LISTINGS.path), start, refused: start(), foldersRead };
}

function naive(folder) {
  return readdirSync(folder, { withFileTypes: true }).flatMap((entry) => {
    const path = join(folder, entry.name);
    return entry.name === "secret" ? path : entry.isDirectory() ? naive(path) : [];
  });
}

const aged = () => new Promise((resume) => setTimeout(resume, 60));

test("agrees with a fresh walk after any changes, as does a process that starts then", async () => {
  const { project, refused, start } = indexed();
  await aged();
  const path = fc
    .tuple(fc.constantFrom("f00", "f98", "f99"), fc.array(fc.constantFrom("a", "b", "secret"), { maxLength: 3 }))
    .map(([top, rest]) => join(project, top, ...rest));
  const steps = {
    file: (to) => writeFileSync(to, ""),
    folder: (to) => mkdirSync(to),
    remove: (to) => rmSync(to, { recursive: true }),
    move: (to, from) => renameSync(from, to),
  };
  const change = fc.tuple(fc.constantFrom(...Object.keys(steps)), path, path);
  await fc.assert(
    fc.asyncProperty(fc.array(change, { maxLength: 6 }), fc.nat(9), async (changes, pause) => {
      for (const [step, to, from] of changes) {
        try {
          mkdirSync(dirname(to), { recursive: true });
          steps[step](to, from);
        } catch {
          // Not every step fits the tree that it meets.
        }
      }
      if (pause === 0) await aged();
      expect(await refused()).toEqual(naive(project).sort());
      if (pause < 3) expect(await start()()).toEqual(naive(project).sort());
    }),
    { seed: 4, numRuns: 150, endOnFailure: true },
  );
});

test.each([1, 2])("after %i looks, reads only the folders that changed", async (looks) => {
  const { project, refused, foldersRead } = indexed();
  await aged();
  for (let look = 0; look < looks; look++) await refused();
  foldersRead();
  writeFileSync(join(project, "f99/secret"), "");
  expect(await refused()).toEqual([join(project, "f99/secret")]);
  expect(foldersRead()).toEqual([join(project, "f99")]);
});

describe.runIf(process.platform === "linux")("a later process", () => {
  test("reads only the folders that changed, and still refuses what is in the others", async () => {
    const { project, refused, start, foldersRead } = indexed();
    writeFileSync(join(project, "f01/secret"), "");
    await aged();
    await refused();
    foldersRead();
    const { atime, mtime } = statSync(join(project, "f99"));
    writeFileSync(join(project, "f99/secret"), "");
    utimesSync(join(project, "f99"), atime, mtime);
    expect(await start()()).toEqual([join(project, "f01/secret"), join(project, "f99/secret")]);
    expect(foldersRead()).toEqual([join(project, "f99")]);
  });

  test("reads every folder under another policy", async () => {
    const { refused, start, foldersRead } = indexed();
    await aged();
    await refused();
    foldersRead();
    await start("other")();
    expect(foldersRead()).toHaveLength(FOLDERS.length);
  });

  test.each([
    ["cut short", (text) => text.slice(0, -20)],
    ["short of a folder", (text) => JSON.stringify({ ...JSON.parse(text), rows: JSON.parse(text).rows.slice(0, -1) })],
  ])("reads every folder if what was stored is %s", async (_how, damage) => {
    const { stored, refused, start, foldersRead } = indexed();
    await aged();
    await refused();
    foldersRead();
    for (const file of pathsIn(stored)) writeFileSync(file, damage(readFileSync(file, "utf8")));
    await start()();
    expect(foldersRead()).toHaveLength(FOLDERS.length);
  });

  test("finds the listings of a bounded number of policies", async () => {
    const { stored, start } = indexed();
    for (let policy = 0; policy < 34; policy++) await start(`${policy}`)();
    expect(pathsIn(stored)).toHaveLength(32);
  });
});

test("finds a secret whose event was lost in a flood", async () => {
  const { project, refused } = indexed();
  await aged();
  await refused();
  await refused();
  for (let turn = 0; turn < 4500; turn++) {
    renameSync(join(project, "f98/plain"), join(project, "f98/moved"));
    renameSync(join(project, "f98/moved"), join(project, "f98/plain"));
  }
  writeFileSync(join(project, "f99/secret"), "");
  expect(await refused()).toEqual([join(project, "f99/secret")]);
});

test("names an entry whose path is not UTF-8", async () => {
  const { project, refused } = indexed();
  const folder = Buffer.concat([Buffer.from(join(project, "f01/")), Buffer.of(0xff)]);
  mkdirSync(folder);
  writeFileSync(Buffer.concat([folder, Buffer.from("/secret")]), "");
  expect(await refused()).toEqual([join(project, "f01/\udcff/secret")]);
  rmSync(join(project, "f01"), { recursive: true });
});
