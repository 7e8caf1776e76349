import { join } from "node:path";
import { UsageError } from "../../../core/model/errors.ts";
import { isWithin } from "../../../core/model/paths.ts";
import { plural, printable } from "../../../core/model/text.ts";
import { homeFolder } from "../../../core/os/places.ts";
import type { Policy } from "../../../core/policy/policy.ts";
import { loadCandidate, projectAt } from "../../../tools/insight/candidate.ts";
import { diffPolicies } from "../../../tools/insight/diff/diff.ts";
import type { Difference } from "../../../tools/insight/diff/difference.ts";
import { paint, print, printJson, progress } from "../../render/terminal.ts";
import { defineCommand, JSON_OPTION } from "../command.ts";

export default defineCommand({
  usage: ["OLD NEW [--fail-on-widening] [--json]"],
  details: "Compares what two policy files mean for this project, wherever they are stored. Either may be a pipe.",
  examples: [
    "ambit diff ambit.yaml proposed.yaml",
    "ambit diff <(git show main:ambit.yaml) ambit.yaml --fail-on-widening",
  ],
  options: { "fail-on-widening": { help: "Exit with 1 if anything became wider" }, ...JSON_OPTION },
  async run({ options, operands: [old, now, extra] }) {
    if (old === undefined || now === undefined || extra !== undefined) {
      throw new UsageError("Name two policy files, as in: ambit diff old.yaml ambit.yaml");
    }
    const { env } = process;
    const here = await projectAt(process.cwd(), env);
    // With the home folder for a project, a rule for `~` would look no wider than one for `.`.
    const project = isWithin(homeFolder(env), here) ? join(homeFolder(env), "project") : here;
    const load = (file: string, role: string): Promise<Policy> =>
      loadCandidate(file, { project, env, label: /^\/(dev|proc)\//.test(file) ? role : file });
    const [before, after] = [await load(old, "OLD"), await load(now, "NEW")];

    const shown = progress("Comparing");
    const differences = diffPolicies(before, after, (op) => shown.update(`${op} rules`));
    shown.done();
    const wider = differences.filter(({ direction }) => direction === "wider");
    const narrower = differences.filter(({ direction }) => direction === "narrower");
    if (options.json) printJson({ wider, narrower });
    else if (differences.length === 0) print("The two policies mean the same.");
    else print([section("Wider", wider), section("Narrower", narrower)].filter(Boolean).join("\n\n"));
    return options["fail-on-widening"] && wider.length > 0 ? 1 : 0;
  },
});

function section(title: "Wider" | "Narrower", differences: readonly Difference[]): string {
  const lines = differences.flatMap((difference) => [headline(difference), ...conditionLines(difference)]);
  const heading = paint(title === "Wider" ? "red" : "green", `${title}: ${plural(differences.length, "change")}`);
  return lines.length > 0 ? [heading, ...lines].join("\n") : "";
}

function headline({ subject, what, example }: Difference): string {
  if (!example) return `  ${subject}: ${printable(what)}`;
  const { op, target, when, before, after } = example;
  const call = printable(`${op} ${target}${when ? ` (${when})` : ""}`);
  const cause = paint("dim", printable(what.replace(/(?<=^.{60}).{4,}(?= \([^(]*$)/, "…")));
  return `  ${`${before} → ${after}`.padEnd(14)}${call.padEnd(36)}  ${cause}`;
}

function conditionLines({ conditions }: Difference): string[] {
  const { removed = [], added = [] } = conditions ?? {};
  return [...removed.map((part) => `    - ${part}`), ...added.map((part) => `    + ${part}`)].map(printable);
}
