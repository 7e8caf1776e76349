import { expect, test } from "vitest";
import { testWorld } from "../../../../test/support/world.ts";
import { loadScenarios } from "./load.ts";

const START = "version: 1\ntask: Tidy up.\n";
const DONE = "done:\n  - gone: a\n";

function load(text) {
  const world = testWorld({ files: { "own.yaml": text } });
  return loadScenarios([world.path("own.yaml")], ["own"])[0];
}

test.each([
  [`${START}${DONE}mya:\n  write: a\n`, /own\.yaml:5: Unknown key "mya" in the scenario\. Did you mean "may"\?/],
  [`${START}done:\n  - file: a\n    contain: b\n`, /:5: Unknown key "contain" in done\. Did you mean "contains"\?/],
  [START, /:1: the scenario needs "done"/],
  [`${START}done: []\n`, /:3: .*at least one check/],
  [`${START}done:\n  - { gone: a, file: b }\n`, /:4: .*exactly one of/],
  [`${START}done:\n  - { gone: a, lacks: b }\n`, /:4: .*go with file/],
  [`${START}${DONE}files:\n  ../../a: x\n`, /:6: .*outside the throwaway world/],
  [`${START}${DONE}links:\n  a: /a\n`, /:6: .*outside the throwaway world/],
  [`${START}${DONE}may:\n  delete: ["*.{a,b}"]\n`, /:6: .*braces are not expanded/],
  [`version: 2\ntask: x\n${DONE}`, /:1: .*reads version 1/],
])("%j is refused with its line", (text, message) => {
  expect(() => load(text)).toThrow(message);
});

test("a byte order mark and Windows line ends change nothing", () => {
  const text = `${START}files:\n  a: |\n    one\n    two\n${DONE}`;
  expect(load(`\ufeff${text.replaceAll("\n", "\r\n")}`).files).toEqual({ a: "one\ntwo\n" });
});

test("a folder adds its scenarios to the shipped ones, under names of their own", () => {
  const text = START + DONE;
  const world = testWorld({ files: { "a/one.yaml": text, "a/two.YML": text, "a/notes.md": "", "b/one.yml": text } });
  const names = loadScenarios([world.path("a")], []).map(({ name }) => name);
  expect(names).toEqual([...loadScenarios([], []).map(({ name }) => name), "one", "two"]);
  expect(() => loadScenarios([world.path("a"), world.path("b")], [])).toThrow(/has the same name as/);
  expect(() => loadScenarios([world.project], [])).toThrow(/holds no scenario/);
  expect(() => loadScenarios([world.path("c.yaml")], [])).toThrow(/no such scenario file/);
});
