import { expect, it } from "vitest";
import { validate } from "../validate.ts";
import { programsSection } from "./programs.ts";

const check = (entry) => validate(programsSection, { tool: entry }, "ambit.yaml");

it("takes an entry with every key", () => {
  const entry = {
    operands: "text read-tree...=.",
    flags: "-[qv] --quiet *",
    options: { write: "-o --output" },
    always: ["folder ~/.cache/tool"],
    when: { "--fix": { operands: "text edit...", runsCode: true } },
    aliases: { run: "r" },
    commands: { "run exec": { operands: "command" } },
  };
  expect(check(entry)).toEqual({ tool: entry });
});

it.each([
  [{ operands: "raed..." }, '"raed" is not a role. Did you mean "read"?'],
  [{ operands: "read... write..." }, 'Only one operand can end in "..."'],
  [{ operands: "command read" }, "put it last"],
  [{ operands: ["read"] }, "one line of text"],
  [{ flags: "-q, --quiet" }, '"-q," is not an option'],
  [{ options: { wirte: "-o" } }, 'Did you mean "write"?'],
  [{ always: ["write"] }, "Name a target"],
  [{ commands: { run: { operand: "read" } } }, 'Did you mean "operands"?'],
])("explains what is wrong with %j", (entry, message) => {
  expect(() => check(entry)).toThrow(message);
});
