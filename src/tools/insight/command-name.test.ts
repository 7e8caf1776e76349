import { expect, it } from "vitest";
import { commandName } from "./command-name.ts";

it.each([
  ["cargo test --lib", "cargo test"],
  ["gh pr view 1", "gh pr view"],
  ["cat notes", "cat"],
])("names %s as %s", (target, name) => {
  expect(commandName({ op: "spawn", target, argv: target.split(" ") })).toBe(name);
});
