import { expect, onTestFinished, test } from "vitest";
import { testWorld } from "../support/world.ts";
import { isAsShown } from "./output.ts";
import { shellIn } from "./shell.ts";

test.each([
  ["at 2030-01-02T03:04:05Z  in 7 ms", "at 2026-07-01T14:22:09Z in 1.5 s", true],
  ["a\nb\nc\nd", "a\n[...]\nd", true],
  ["a\nb", "a", false],
  ["3 files", "4 files", false],
  ["allow (x)", "allow .x.", false],
  ["1234567890 1234567890", "3f9c01ab77 3f9c01ab77", true],
  ["1234567890 0987654321", "3f9c01ab77 3f9c01ab77", false],
])("%j is shown by %j: %s", (printed, shown, expected) => {
  expect(isAsShown(printed, shown)).toBe(expected);
});

test("an id stays the one that it was first", () => {
  const ids = new Map();
  const results = ["aaaaaaa", "aaaaaaa", "bbbbbbb"].map((id) => isAsShown(id, "3f9c01a", ids));
  expect(results).toEqual([true, true, false]);
});

test("the shell keeps its state, and notices a failure in the middle of a script", async () => {
  const shell = shellIn(testWorld());
  onTestFinished(shell.close);
  expect(await shell.run("false\nexport A='b'")).toEqual({ output: "", status: 0, failed: true });
  await shell.run("(exit 7)");
  expect(await shell.run("echo $? $A >&2")).toEqual({ output: "7 b\n", status: 0, failed: false });
});
