import fc from "fast-check";
import { expect, test } from "vitest";
import { PolicyError } from "../model/errors.ts";
import { parsePolicy } from "./parse.ts";

const CLEAN = "version: 1\nallow:\n  read: [., ~/notes]\n  network:\n    - github.com\n";

test.each([
  ["a byte order mark", `\ufeff${CLEAN}`],
  ["CRLF", CLEAN.replaceAll("\n", "\r\n")],
  ["blank lines and comments", CLEAN.replaceAll("\n", " # note\n\n")],
  ["keys with nothing under them", `${CLEAN}  write:\ndeny:\n`],
  ["JSON", '{"version":1,"allow":{"read":[".","~/notes"],"network":["github.com"]}}'],
  [
    "JSON indented with tabs",
    JSON.stringify({ version: 1, allow: { read: [".", "~/notes"], network: ["github.com"] } }, null, "\t"),
  ],
])("%s reads like the clean file", (_name, text) => {
  expect(parsePolicy(text, "ambit.yaml").document).toEqual(parsePolicy(CLEAN, "ambit.yaml").document);
});

test("rules that YAML takes for other things are the text that was typed", () => {
  const { document } = parsePolicy("allow:\n  read: [~, 2024, 1.10]\n  spawn: [true]\n", "ambit.yaml");
  expect(document.allow).toEqual({ read: ["~", "2024", "1.10"], spawn: ["true"] });
});

test("a comma in braces or in a listed rule is part of the rule", () => {
  const { document } = parsePolicy('deny:\n  read: a.{b, c}\n  write: ["Doe, Jane"]\n', "ambit.yaml");
  expect(document.deny).toEqual({ read: "a.{b, c}", write: ["Doe, Jane"] });
});

test.each([
  ["version: 1\nalow:\n  read: [.]", 'ambit.yaml:2: Unknown key "alow" in the policy. Did you mean "allow"?'],
  ["allow:\n  read: [.]\n  Write: [.]", 'ambit.yaml:3: Unknown key "Write" in allow. Did you mean "write"?'],
  [
    "deny:\n  read:\n    - a\n    - { match: b, exept: [c] }",
    'ambit.yaml:4: Unknown key "exept" in deny.read. Did you mean "except"?',
  ],
  ["deny:\nread: [a]", 'ambit.yaml:2: Unknown key "read" in the policy. Indent it under allow, ask, deny or exempt.'],
  ["deny:\n  read: a, b", "ambit.yaml:2: deny.read: A list needs brackets: [a, b]."],
  ["deny:\n  read:\n    - { reason: b }", 'ambit.yaml:3: deny.read needs "match".'],
  ["otherwise: allow", 'ambit.yaml:1: otherwise cannot be "allow". Use deny or ask.'],
  ["version: 2", "ambit.yaml:1: version: This Ambit reads policies of version 1."],
  [
    "allow:\n  network:\n    - https://github.com/x",
    'ambit.yaml:3: allow.network: "https://github.com/x" is not a host. Write "github.com".',
  ],
  ["allow:\n  delete:\n    - *.log", "ambit.yaml:3: *.log is read as a YAML alias."],
  ["allow:\n  read: [$HOME/x]", 'ambit.yaml:2: allow.read: Variables are not expanded in "$HOME/x".'],
  ["allow:\n  read: ['!x']", "A rule cannot be negated."],
  ["allow:\n  read: ['src\\lib']", "separate folders with /"],
  ["allow:\n  shell: [a && b]", "joins several commands"],
  ["allow:\n  read: [a]\nallow:\n  write: [b]", 'ambit.yaml:3: "allow" is given twice, here and on line 1. Move'],
  ["allow:\n  read: [a]\n  # b\n\n  read: [b]", 'ambit.yaml:5: "read" is given twice, here and on line 2.'],
  [
    "allow:\n  read:\n    - a\n#\n# deny:\nallow: { read: [b] }",
    'ambit.yaml:6: "allow" is given twice, here and on line 1.',
  ],
  ["allow:\n\tread: [a]", "ambit.yaml:2: YAML is indented with spaces"],
  ["allow: [read]", "allow must be keys with values"],
  ["- a", "not a list"],
  [
    "tests:\n  - { op: delet, target: x, expect: deny }",
    'ambit.yaml:2: tests.op cannot be "delet". Did you mean "delete"?',
  ],
  ["otherwise: { toString: 1 }", 'otherwise cannot be {"toString":1}.'],
  ["a\0l\0", "not UTF-8"],
])("%j is reported with its line, cause and remedy", (text, message) => {
  expect(() => parsePolicy(text, "ambit.yaml")).toThrow(message);
});

test("damaged text is a policy or a PolicyError, never a crash", () => {
  const edit = fc.tuple(
    fc.nat(CLEAN.length),
    fc.nat(4),
    fc.constantFrom(..."[]{}:,-&*!|>'\"#\n ?~".split(""), "&a ", "*a", "<<: ", "__proto__", "- ", ""),
  );
  fc.assert(
    fc.property(fc.array(edit, { maxLength: 6 }), (edits) => {
      const text = edits.reduce((all, [at, cut, put]) => all.slice(0, at) + put + all.slice(at + cut), CLEAN);
      try {
        expect(parsePolicy(text, "ambit.yaml").document).toBeTypeOf("object");
      } catch (error) {
        expect(error).toBeInstanceOf(PolicyError);
      }
    }),
    { seed: 3, numRuns: 2000 },
  );
});

test("old line ends are read, and a no-break space is named", () => {
  expect(parsePolicy("allow:\r  read: [a]\r", "p").document).toEqual({ allow: { read: ["a"] } });
  expect(() => parsePolicy("allow:\n\u00a0\u00a0read: [a]", "p")).toThrow("p:2: This line has a no-break space");
});

test("deep nesting is refused at once", () => {
  expect(() => parsePolicy("{a,".repeat(64) + "}".repeat(64), "p")).toThrow("A key must be plain text");
  expect(() => parsePolicy("[".repeat(20_000) + "]".repeat(20_000), "p")).toThrow("nested too deeply");
  expect(() => parsePolicy(`${"- ".repeat(20_000)}}`, "p")).toThrow("nested too deeply");
});
