import { shorten } from "../../../src/core/model/text.ts";
import { SeededRandom } from "../../../src/tools/verify/probes/seeded-random.ts";
import { makeWorld, SECRET } from "../../support/world.ts";
import { loadTarget } from "./catalogue.ts";
import { nextInput, showInput, textOf } from "./input.ts";
import { Subject } from "./subject.ts";

const POLICY = {
  version: 1,
  extends: ["secrets"],
  allow: { read: ["."], write: ["."], delete: ["dir"], spawn: ["*"], tool: ["*/open"] },
};
const FILES = { a: "one\n", b: "one\n", "dir/x.ts": "", "dir/y.log": "", ".env": SECRET, "~/out/s": SECRET };

const GROWTH = 4;
/** Four times the input may take ten times as long: linear work takes four, and quadratic work sixteen. */
const WORST_SLOWDOWN = 10;
const NOTICEABLE_MS = 500;
const MOST_TIMES = 16_384;
const LARGEST_TEXT = 1 << 20;

/** Tries inputs until `seconds` or `count` is reached. The seed alone chooses them. */
export async function fuzz(name, options) {
  const { seed, seconds = Infinity, count = Infinity, timed = true, patience = 30_000, shrinking = 10_000 } = options;
  const world = makeWorld({ policy: POLICY, files: FILES, git: true });
  const subject = new Subject(name, world, patience);
  try {
    const generator = options.generator ?? (await loadTarget(name)).generator(world);
    const random = new SeededRandom(seed);
    const [outcomes, findings] = [{}, new Map()];
    await subject.start();
    let [inputs, end] = [0, performance.now() + seconds * 1000];
    for (; inputs < count && performance.now() < end; inputs++) {
      const result = await attempt(subject, nextInput(random, generator), timed);
      if (!result.kind) outcomes[result.outcome] = (outcomes[result.outcome] ?? 0) + 1;
      else if (!findings.has(signatureOf(result))) {
        const began = performance.now();
        findings.set(signatureOf(result), {
          ...(await shrink(subject, result, began + shrinking)),
          name,
          seed,
          number: inputs + 1,
        });
        end += performance.now() - began;
      }
    }
    return { inputs, outcomes, findings: [...findings.values()] };
  } finally {
    await subject.close();
    await world.remove();
  }
}

export function describeFinding({ kind, message, input, name, seed, number }) {
  const source = `input ${number} of: npm run fuzz -- --seed ${seed} ${name}`;
  return `  ${kind}: ${shorten(message, 300)}\n    ${shorten(showInput(input), 1500)}\n    ${source}`;
}

/** Runs an input, and one with a repeated part again and again, each time four times as large. */
async function attempt(subject, first, timed) {
  let [input, previous] = [first, Infinity];
  for (;;) {
    const result = { ...(await subject.run(input)), input };
    if (result.kind || input.pieces.length === 1 || !timed) return result;
    if (result.milliseconds > NOTICEABLE_MS) {
      const slowdown = result.milliseconds > previous * WORST_SLOWDOWN && (await slowdownOf(subject, input));
      return slowdown && !(await levelsOff(subject, result)) ? slowdown : result;
    }
    [input, previous] = [{ ...input, times: input.times * GROWTH }, result.milliseconds];
    if (input.times > MOST_TIMES || textOf(input).length > LARGEST_TEXT) return result;
  }
}

/** Measures both sizes again, since one slow run may have been the compiler's or the collector's. */
async function slowdownOf(subject, input) {
  const large = (await subject.run(input)).milliseconds;
  if (!(large > NOTICEABLE_MS / 2)) return undefined;
  const small = (await subject.run({ ...input, times: input.times / GROWTH })).milliseconds;
  const message = `${Math.round(large)} ms, and ${Math.round(small)} ms at a quarter of the size`;
  return large > small * WORST_SLOWDOWN ? { kind: "superlinear", message, input } : undefined;
}

/** Some input, such as `{a,b}{a,b}`, stands for far more than itself. That is no fault if a limit ends the growth. */
async function levelsOff(subject, { input, milliseconds }) {
  return (await subject.run({ ...input, times: input.times * GROWTH })).milliseconds < milliseconds * GROWTH;
}

function signatureOf({ kind, message, input }) {
  const isOfSize = ["superlinear", "hang", "memory"].includes(kind);
  return kind + (isOfSize ? input.pieces[1] : message.replace(/(["'`]).*\1/s, "").slice(0, 60));
}

/** Cuts out ever smaller parts for as long as the same kind of finding remains. */
async function shrink(subject, found, end) {
  const retry = async (input) =>
    found.kind === "superlinear" ? slowdownOf(subject, input) : { ...(await subject.run(input)), input };
  let best = found;
  for (let size = Math.max(...found.input.pieces.map(({ length }) => length)); size >= 1; size >>= 1) {
    for (const index of found.input.pieces.keys()) {
      for (let at = 0; at < best.input.pieces[index].length && performance.now() < end; ) {
        const { pieces } = best.input;
        const shorter = pieces[index].slice(0, at) + pieces[index].slice(at + size);
        const result = await retry({ ...best.input, pieces: pieces.with(index, shorter) });
        if (result?.kind === found.kind) best = result;
        else at += size;
      }
    }
  }
  return best;
}
