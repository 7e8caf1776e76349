import { readFileSync } from "node:fs";
import { join } from "node:path";
import { CODING } from "../../sandbox/support.ts";
import { makeScene, PYTHON } from "../scene.ts";
import { generate } from "./generate.ts";

const POLICY = { ...CODING, allow: { read: ["."], write: ["."], delete: ["."] } };
const RUNNER = readFileSync(join(import.meta.dirname, "runner.py"), "utf8");
const LINES_SHOWN = 4;

function answerOf({ status, stdout, stderr }) {
  if (!stdout.endsWith("}")) throw new Error(`The runner ended with status ${status}: ${stderr}`);
  return JSON.parse(stdout);
}

async function outcome(setup, batches) {
  const files = { "runner.py": RUNNER, "plan.json": JSON.stringify(batches) };
  const scene = makeScene(setup, { policy: POLICY, files, git: false });
  const runner = (task) => `${PYTHON} runner.py ${task}`;
  try {
    answerOf(await scene.actor.unconfined(runner("plant")));
    const ending = await (setup.isControl ? scene.actor.powerless(runner("run")) : scene.run(runner("run")));
    return { ending, results: answerOf(ending), trees: answerOf(await scene.actor.unconfined(runner("describe"))) };
  } finally {
    await scene.remove();
  }
}

const shortened = (text) => text.replace(/(.{1,8}?)\1{20,}/g, (all, part) => `${part}…×${all.length / part.length}`);

function shown([name, ...args]) {
  const text = JSON.stringify(args)
    .slice(1, -1)
    .replace(/"(\w+)":/g, "$1: ");
  return `${name}(${shortened(text)})`;
}

/** Only a sequence's first difference tells anything, because the two trees part there. */
function firstDifference({ id, calls }, manner, control, confined) {
  const [expected, got] = [control.results[id], confined.results[id] ?? []];
  const at = expected.findIndex((result, index) => result !== got[index]);
  if (at >= 0) {
    const before = calls.map((call, index) => `    ${shown(call)} = ${expected[index]}`).slice(0, at);
    return [
      `Sequence ${id} (${manner}), call ${at}:`,
      ...before.slice(-LINES_SHOWN),
      `  > ${shown(calls[at])}`,
      `      unconfined: ${expected[at]}`,
      `      confined:   ${got[at]}`,
    ].join("\n");
  }
  const only = (side, one, other) =>
    one.trees[id]
      .filter((line) => !other.trees[id].includes(line))
      .slice(0, LINES_SHOWN)
      .map((line) => `      ${side} ${shortened(line)}`);
  const lines = [...only("unconfined:", control, confined), ...only("confined:  ", confined, control)];
  return lines.length > 0 ? [`Sequence ${id} (${manner}) left another tree:`, ...lines].join("\n") : [];
}

/** Runs the same calls without Ambit and as `setup` says. Gives each difference as text, and the control's results. */
export async function compare(setup, { seed, calls }) {
  const batches = generate(seed, calls);
  const [control, confined] = await Promise.all([
    outcome({ ...setup, isControl: true }, batches),
    outcome(setup, batches),
  ]);
  const mismatches = batches.flatMap(({ manner, sequences }) =>
    sequences.flatMap((sequence) => firstDifference(sequence, manner, control, confined)),
  );
  for (const { status, stderr } of [control.ending, confined.ending])
    if (status !== 0 || stderr) mismatches.unshift(`The runner ended with status ${status}: ${stderr.slice(0, 2000)}`);
  const made = batches
    .flatMap(({ sequences }) => sequences)
    .flatMap(({ id, calls }) =>
      calls.map(([name], index) => ({ name, result: control.results[id][index].split(" ")[0] })),
    );
  return { mismatches, made: made.filter(({ result }) => result !== "not") };
}
