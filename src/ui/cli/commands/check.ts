import { refusal } from "../../../core/decide/explain.ts";
import { openPipeline, type Pipeline } from "../../../core/gate/pipeline.ts";
import type { Call } from "../../../core/model/call.ts";
import type { Verdict } from "../../../core/model/decision.ts";
import { messageOf, UsageError } from "../../../core/model/errors.ts";
import type { CheckOptions } from "../../../core/model/gate.ts";
import { OPERATIONS } from "../../../core/model/operation.ts";
import { shorten } from "../../../core/model/text.ts";
import { decideTyped } from "../../../doors/library/typed-call.ts";
import { idleRules } from "../../../tools/insight/warnings/idle-rules.ts";
import { decisionLines } from "../../render/decision-view.ts";
import { printWarnings } from "../../render/policy-warnings.ts";
import { print, printJson } from "../../render/terminal.ts";
import { defineCommand, JSON_OPTION } from "../command.ts";

const EXIT_STATUS: Readonly<Record<Verdict, number>> = { allow: 0, deny: 1, ask: 3 };
/** A check must stay quick. `ambit trust` looks further. */
const WARNING_EFFORT = 300;

async function circumstancesOf(context: unknown, calls: unknown): Promise<CheckOptions> {
  if (context === undefined && calls === undefined) return {};
  const [{ circumstancesSchema }, { validate }] = await Promise.all([
    import("../../../core/policy/sections/tests.ts"),
    import("../../../core/policy/validate.ts"),
  ]);
  return validate(circumstancesSchema, { context, calls }, "check", undefined, "call");
}

function jsonIn(option: string, text: string | undefined): unknown {
  try {
    return text === undefined ? undefined : JSON.parse(text);
  } catch (error) {
    throw new UsageError(`--${option} is not JSON (${messageOf(error)}). Write it as in: --input '{"amount": 50}'`);
  }
}

/** One answer for each line, a bad one too, so that a caller never loses its place. */
async function answerLines(open: () => Promise<Pipeline>): Promise<void> {
  const { createInterface } = await import("node:readline");
  let pipeline = await open();
  for await (const line of createInterface({ input: process.stdin, crlfDelay: Infinity })) {
    if (line.trim() === "") continue;
    try {
      if (!pipeline.policy.isCurrent()) pipeline = await open();
      const { op, target, args, input, cwd, context, calls } = JSON.parse(line.trim());
      printJson(decideTyped(pipeline, { op, target, args, input, cwd }, await circumstancesOf(context, calls)));
    } catch (error) {
      const reason = `${messageOf(error)} Each line is one object like {"op":"read","target":"README.md"}.`;
      printJson({ ...refusal({ op: "tool", target: shorten(line, 200) }, "error", reason), effects: [] });
    }
  }
}

export default defineCommand({
  usage: ["OPERATION TARGET", "spawn -- PROGRAM [ARGUMENT…]", "--batch"],
  details: `Operations: ${OPERATIONS.join(", ")}. The operation is not carried out or recorded.\nRules that can never apply are warned of on standard error.\nExit status: 0 allow, 1 deny, 3 ask.`,
  examples: [
    "ambit check delete logs/app.log",
    "ambit check network https://github.com",
    "ambit check shell 'cd src && rm -rf *'",
    `ambit check tool refund --input '{"amount": 500}'`,
  ],
  options: {
    sandbox: { choices: ["on", "off"], help: "Assume a sandbox, or none (default: what this machine has)" },
    input: { value: "JSON", help: "A tool's input" },
    context: { value: "JSON", help: "What conditions know as context" },
    calls: { value: "JSON", help: 'Earlier calls, as a list of {"tool","input","result"}' },
    batch: { help: 'Read {"op","target","input"} lines, and print one decision for each' },
    ...JSON_OPTION,
  },
  operandChoices: OPERATIONS,
  async run({ options, operands, rest }) {
    const sandbox = options.sandbox && options.sandbox === "on";
    const open = async (): Promise<Pipeline> => {
      const pipeline = await openPipeline({ policy: options.policy, sandbox, oneCall: !options.batch });
      printWarnings(idleRules(pipeline.policy, process.env, WARNING_EFFORT));
      return pipeline;
    };
    if (options.batch) {
      await answerLines(open);
      return 0;
    }
    const [op, target, ...args] = [...operands, ...rest];
    if (target === undefined)
      throw new UsageError("Name an operation and its target, as in: ambit check read README.md");
    if (args.length > 0 && op !== "spawn") throw new UsageError("Give one target. Put it in quotes if it has spaces.");
    const call = { op, target, args: args.length > 0 ? args : undefined, input: jsonIn("input", options.input) };
    const circumstances = await circumstancesOf(jsonIn("context", options.context), jsonIn("calls", options.calls));
    const decision = decideTyped(await open(), call as Call, circumstances);
    if (options.json) printJson(decision);
    else print(decisionLines(decision).join("\n"));
    return EXIT_STATUS[decision.verdict];
  },
});
