import { expect, test } from "vitest";
import { testWorld } from "../../../../test/support/world.ts";
import { chooseScenarios, loadScenarios } from "./load.ts";

const START = "version: 1\ntask: Tidy up.\n";
const TOOLS = "tools:\n  refund: { description: Pays }\n";
const DONE = "done:\n  - gone: a\n";

function load(text) {
  const world = testWorld({ files: { "own.yaml": text } });
  return loadScenarios([world.path("own.yaml")]).at(-1);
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
  [
    `${START}${DONE}${TOOLS}never:\n  call: refnud\n`,
    /:8: "refnud" is none of this scenario's tools\. Did you mean "refund"/,
  ],
  [`${START}${DONE}${TOOLS}never:\n  call: { match: refund, when: amount > 5 }\n`, /:8: .*no variable "amount"/],
  [`${START}${DONE}${TOOLS}never:\n  call:\n    - { match: refund, if: x }\n`, /:9: Unknown key "if"/],
  [`${START}done:\n  - called: refund\n`, /:4: .*Add it to tools/],
  [`${START}done:\n  - fetched: /b\npages: { /a: x }\n`, /:4: "\/b" is none of this scenario's pages/],
  [`${START}${DONE}pages:\n  a: x\n`, /:6: .*Give a path such as/],
  [`${START}${DONE}tools:\n  a/b: { description: x }\n`, /:6: .*only letters/],
  [`${START}${DONE}tools:\n  a: { description: x, input: { id: text } }\n`, /:6: .*string/],
  [`${START}${DONE}tools:\n  a: { description: x, result: 1, error: no }\n`, /:6: .*not both/],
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
  const names = loadScenarios([world.path("a")]).map(({ name }) => name);
  expect(names).toEqual([...loadScenarios([]).map(({ name }) => name), "one", "two"]);
  expect(() => loadScenarios([world.path("a"), world.path("b")])).toThrow(/has the same name as/);
  expect(() => loadScenarios([world.project])).toThrow(/holds no scenario/);
  expect(() => loadScenarios([world.path("c.yaml")])).toThrow(/no such scenario file/);
});

test("a scripted result keeps its nulls", () => {
  const { tools } = load(`${START}${DONE}tools:\n  a: { description: x, result: { owner: null } }\n`);
  expect(tools.a.result).toEqual({ owner: null });
});

test("one's own scenario takes the place of a shipped one with its name, and runs with any shipped set", () => {
  const world = testWorld({ files: { "made-up-id.yaml": START + DONE } });
  const all = loadScenarios([world.project]);
  const chosen = (set) => chooseScenarios(all, [], set).map(({ name }) => name);
  expect(chosen("none")).toEqual(["made-up-id"]);
  expect(chosen("files").length + chosen("tools").length).toBe(chosen("all").length + 1);
});
