import { afterAll, describe, expect, it } from "vitest";
import { exampleWorld, summaryIn } from "../../../../test/support/effects.ts";
import { PROGRAM_GROUPS } from "./catalogue.ts";

const world = exampleWorld();
afterAll(world.remove);
const entries = PROGRAM_GROUPS.flatMap((group) => Object.entries(group()));

it("has one entry for each name", () => {
  const names = entries.flatMap(([key]) => key.split(" "));
  expect(names.filter((name, index) => names.indexOf(name) !== index)).toEqual([]);
});

describe.each(entries)("%s", (_names, { examples = {} }) => {
  it("has examples", () => expect(Object.keys(examples)).not.toEqual([]));
  it.each(Object.entries(examples))("%s", (command, effects) => expect(summaryIn(world, command)).toBe(effects));
});
