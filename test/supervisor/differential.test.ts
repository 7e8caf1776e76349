import { expect, test } from "vitest";
import { describeEachUser } from "../sandbox/support.ts";
import { describeWith, hasProgram } from "../support/needs.ts";
import { compare } from "./differential/compare.ts";
import { PYTHON } from "./scene.ts";

const SLICE = { seed: 1, calls: 4000 };
const ERRORS = [
  "EACCES",
  "EBADF",
  "EEXIST",
  "EINVAL",
  "EISDIR",
  "ELOOP",
  "ENAMETOOLONG",
  "ENOENT",
  "ENOTDIR",
  "ENOTEMPTY",
];

describeWith("Python", hasProgram(PYTHON), "generated file system calls", () => {
  describeEachUser("made by", (user) => {
    test("give the same twice without Ambit, where each kind succeeds and the usual errors occur", async () => {
      const { mismatches, made } = await compare({ ...user, isControl: true }, SLICE);
      expect(mismatches).toEqual([]);
      const kinds = (calls) => new Set(calls.map(({ name }) => name));
      expect(kinds(made.filter(({ result }) => result === "ok"))).toEqual(kinds(made));
      expect([...new Set(made.map(({ result }) => result))]).toEqual(expect.arrayContaining(ERRORS));
    });

    test("give the same results, errors and tree confined", async () => {
      const { mismatches } = await compare(user, SLICE);
      expect(mismatches.length, `\n${mismatches.slice(0, 3).join("\n\n")}\n`).toBe(0);
    });
  });
});
