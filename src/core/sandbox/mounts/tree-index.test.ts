import { mkdirSync, readdirSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import fc from "fast-check";
import { expect, onTestFinished, test } from "vitest";
import { testWorld } from "../../../../test/support/world.ts";
import { TreeIndexes } from "./tree-index.ts";

/** More folders than are polled, so that the last ones are watched. */
const FOLDERS = Array.from({ length: 100 }, (_, index) => `f${String(index).padStart(2, "0")}`);

function indexed() {
  const { project } = testWorld({ files: Object.fromEntries(FOLDERS.map((folder) => [`${folder}/plain`, ""])) });
  const indexes = new TreeIndexes();
  onTestFinished(() => indexes.close());
  const asked = [];
  const filter = {
    allows: (path) => asked.push(path) && !path.endsWith("/secret"),
    allowsFilesIn: () => () => false,
    isUniformBelow: (path) => path.endsWith("/secret"),
    keyWithin: () => "",
  };
  const refused = () => indexes.catchUp().then(() => indexes.refused("", project, filter, []));
  return { project, refused, asked };
}

function naive(folder) {
  return readdirSync(folder, { withFileTypes: true }).flatMap((entry) => {
    const path = join(folder, entry.name);
    return entry.name === "secret" ? path : entry.isDirectory() ? naive(path) : [];
  });
}

const aged = () => new Promise((resume) => setTimeout(resume, 60));

test("agrees with a fresh walk after any changes", async () => {
  const { project, refused } = indexed();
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
    }),
    { seed: 4, numRuns: 150, endOnFailure: true },
  );
});

test("looks again only at the folders that changed", async () => {
  const { project, refused, asked } = indexed();
  await aged();
  await refused();
  asked.length = 0;
  writeFileSync(join(project, "f99/secret"), "");
  expect(await refused()).toEqual([join(project, "f99/secret")]);
  expect(asked.map(dirname)).toEqual([join(project, "f99"), join(project, "f99")]);
});

test("finds a secret whose event was lost in a flood", async () => {
  const { project, refused } = indexed();
  await aged();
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
