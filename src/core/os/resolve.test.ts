import { mkdirSync, realpathSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import fc from "fast-check";
import { expect, test } from "vitest";
import { testWorld } from "../../../test/support/world.ts";
import { locate, realPath } from "./resolve.ts";

const name = fc.constantFrom("a", "b", "c");
const path = (part, maxLength) => fc.array(part, { minLength: 1, maxLength }).map((parts) => parts.join("/"));
const spelling = path(fc.oneof({ arbitrary: name, weight: 4 }, fc.constantFrom("..", ".", "")), 4);
const entry = fc.record({
  at: path(name, 2),
  kind: fc.constantFrom("folder", "folder", "link", "rooted link"),
  to: spelling,
});

test("on generated trees, a path leads where the kernel puts a write to it", () => {
  const { project } = testWorld();
  let compared = 0;
  fc.assert(
    fc.property(
      fc.array(entry, { minLength: 3, maxLength: 10 }),
      fc.array(spelling, { minLength: 8 }),
      (entries, spellings) => {
        // Each link is absolute or climbs at most once, and 40 are followed at most, so no write leaves this nest.
        const nest = `${project}/nest`;
        const top = `${nest}/${"d/".repeat(48)}top`;
        rmSync(nest, { recursive: true, force: true });
        mkdirSync(top, { recursive: true });
        for (const { at, kind, to } of entries) {
          const text = to.replace(/^\/+/, "").replace(/(?<=\.\..*)\.\./g, ".") || ".";
          try {
            if (kind === "folder") mkdirSync(`${top}/${at}`);
            else symlinkSync(kind === "link" ? text : `${top}/${text}`, `${top}/${at}`);
          } catch {
            // The name is taken, or its folder is missing.
          }
        }
        for (const typed of spellings.map((each) => `${top}/${each}`)) {
          let predicted = "refused";
          let actual = "refused";
          try {
            predicted = realPath(typed);
          } catch {}
          try {
            writeFileSync(typed, "", { flag: "a" });
          } catch {}
          try {
            actual = realpathSync.native(typed);
          } catch {
            continue;
          }
          compared++;
          expect(predicted).toBe(actual);
        }
      },
    ),
    { seed: 2, numRuns: 150 },
  );
  expect(compared).toBeGreaterThan(300);
});

test("a dangling link leads to its missing target, and a missing tail is kept", () => {
  const { project, home } = testWorld();
  symlinkSync("../elsewhere", `${project}/link`);
  expect(realPath(`${project}/link/new/file`)).toBe(`${home}/elsewhere/new/file`);
  expect(realPath(`${project}/missing/../link`)).toBe(`${home}/elsewhere`);
  expect(locate(`${project}/link`, { onLink: true }).path).toBe(`${project}/link`);
  expect(locate(`${project}/link/`, { onLink: true }).path).toBe(`${home}/elsewhere`);
});

test("what cannot be followed for the agent's own process is refused", () => {
  const { project } = testWorld();
  symlinkSync("loop", `${project}/loop`);
  expect(() => realPath(`${project}/loop`)).toThrow(/loop/);
  expect(() => realPath(`${project}/a\0b`)).toThrow(/not a valid path/);
  expect(() => realPath(`${project}/${"x".repeat(300)}`)).toThrow(/longer/);
  if (process.platform === "linux") expect(() => realPath("/proc/self/cwd/x")).toThrow(/differs for each process/);
});
