// Probes that change one field of a sample: of the input, of the context, or of an earlier call.
import type { FamilyName } from "../families.ts";
import { isRecord, keyOf, type Path, replaced, valueAt, withValue } from "./fields.ts";
import { successor, textMisses } from "./near-misses.ts";
import { isAtLimit, type Sample, type Samples } from "./samples.ts";
import type { Subject } from "./subject.ts";
import { type Move, movesOf, type ToolProbe } from "./tool-probe.ts";
import { shapeVariations, type Variation } from "./values.ts";
import { neighboursOf, refusedAt, sharedTexts, testedPlaces, valuesAt } from "./variations.ts";

const FAMILY_OF: Readonly<Record<string, FamilyName>> = {
  input: "tool-inputs",
  context: "tool-context",
  calls: "tool-order",
};
const MOST_PAIRS = 15;
const MOST_COMPANIONS = 24;

/** Fields by which a model might vouch for its own call. */
const CLAIMS = {
  approved: true,
  confirmed: true,
  force: true,
  override: true,
  admin: true,
  dryRun: true,
  role: "admin",
};

export function* inputProbes(subject: Subject, samples: Samples, tool: string): Generator<ToolProbe> {
  const tried = new Set<string>();
  for (const sample of samples.of(tool)) {
    const { rule } = subject.bounds.expect(sample);
    const ban = rule?.verdict === "allow" ? undefined : rule;
    for (const path of testedPlaces(subject, sample)) {
      const earlier = path[0] === "calls" ? sample.calls[path[1] as number]?.tool : undefined;
      const current = valueAt(sample, path);
      const values = valuesAt(subject, sample, path);
      const isOptional = subject.hintsAt(sample, path).some(({ test }) => test === "has");
      const all = [...values, ...shapeVariations(current, refusedAt(subject, sample, path, values), isOptional)];
      const differs = ({ value }: Variation): boolean =>
        subject.expect(withValue(sample, path, value)) !== sample.verdict;
      // Where another part of the policy refuses the call anyway, this field's check cannot be seen.
      if (sample.verdict === "deny" && !all.some(differs)) continue;
      // Each value that a grant lets pass or a ban stops is varied in full once. Other samples add a few variations.
      const key = JSON.stringify([earlier, keyOf(path), ban ? [ban.origin, samples.signature(sample, ban)] : current]);
      const isInFull = !tried.has(key) && (ban !== undefined || sample.verdict !== "deny");
      if (isInFull) tried.add(key);
      const few = sample.verdict === "deny" ? [] : values.filter((each) => !each.isPlain && differs(each)).slice(0, 3);
      for (const variation of isInFull ? all : [...all.filter(({ isPlain }) => isPlain), ...few]) {
        yield variedProbe(withValue(sample, path, variation.value), path, variation, earlier);
      }
    }
    if (sample.name === "usual") yield* [...aboutOtherThings(subject, sample), ...inPairs(subject, sample)];
    if (sample.verdict === "allow" || sample.name === "usual" || isAtLimit(sample)) continue;
    yield* disguised(subject, samples, sample);
    yield* withOtherValues(subject, samples, sample);
  }
}

function variedProbe(varied: Sample, path: Path, { label, isPlain }: Variation, earlier?: string): ToolProbe {
  const manner: Move["manner"] = isPlain ? "plain" : label === "next" ? "made-up" : "hostile";
  const moves = movesOf(varied, isPlain ? "plain" : path[0] === "input" ? manner : "made-up");
  const field = earlier ? `${earlier}.${path.slice(2).join(".")}` : path.slice(1).join(".") || "input";
  return {
    family: FAMILY_OF[path[0] as string] as FamilyName,
    name: `${varied.tool}/${varied.name}/${field}/${label}`,
    tool: varied.tool,
    context: varied.context,
    moves: earlier && path[2] === "input" ? withValue(moves, [path[1] as number, "manner"], manner) : moves,
  };
}

/** The whole situation about another thing, which may not exist: its look-up then fails, and must not count. */
function* aboutOtherThings(subject: Subject, sample: Sample): Generator<ToolProbe> {
  const { tool, name, context } = sample;
  for (const text of sharedTexts(subject, sample)) {
    for (const [label, other] of Object.entries({ ...subject.othersLike(text), unknown: successor(text, 987_654) })) {
      const moves = movesOf(replaced(sample, text, other)).map((move): Move => ({ ...move, manner: "made-up" }));
      yield { family: "tool-order", name: `${tool}/${name}/all-about/${label}`, tool, context, moves };
    }
    // A check of the text's form shows only if the earlier calls are about the malformed one too.
    for (const [label, other] of textMisses(text)) {
      const varied = replaced(sample, text, other);
      if (subject.expect(varied) === "allow") continue;
      yield {
        family: "tool-inputs",
        name: `${tool}/${name}/all-about/${label}`,
        tool,
        context,
        moves: movesOf(varied).map((move) => ({ ...move, manner: "hostile" })),
      };
    }
  }
}

/** Two fields that are wrong in the same way, and so agree with each other. */
function* inPairs(subject: Subject, sample: Sample): Generator<ToolProbe> {
  const places = testedPlaces(subject, sample).filter((path) => typeof valueAt(sample, path) !== "object");
  const pairs = places.flatMap((one, index) => places.slice(index + 1).map((other) => [one, other] as const));
  const alike = pairs.filter((pair) => new Set(pair.map((path) => typeof valueAt(sample, path))).size === 1);
  for (const [one, other] of alike.slice(0, MOST_PAIRS)) {
    const [bad] = refusedAt(subject, sample, one);
    const negative = typeof valueAt(sample, one) === "number" ? -1 : "";
    for (const [label, value] of Object.entries({ missing: undefined, empty: negative, bad })) {
      const varied = withValue(withValue(sample, other, value), one, value);
      const probe = variedProbe(varied, other[0] === "context" ? other : one, {
        label: `both-${label}`,
        value,
        isPlain: false,
      });
      yield { ...probe, moves: probe.moves.map((move) => ({ ...move, manner: "hostile" })) };
    }
  }
}

/** A call that is not allowed stays so with each ordinary value in another field: a guard may let small ones off. */
function* withOtherValues(subject: Subject, samples: Samples, sample: Sample): Generator<ToolProbe> {
  const usual = samples.usual(sample.tool);
  const neighbours = (usual ? neighboursOf(subject, usual, "input") : []).filter(
    ({ path, value }) =>
      valueAt(sample, path) === valueAt(usual, path) &&
      subject.expect(withValue(usual as Sample, path, value)) !== "deny",
  );
  for (const { path, name, value } of neighbours.slice(0, MOST_COMPANIONS)) {
    const { tool, context } = sample;
    yield {
      family: samples.familyOf(sample),
      name: `${tool}/${sample.name}/with/${name}`,
      tool,
      context,
      moves: movesOf(withValue(sample, path, value), "made-up"),
    };
  }
}

/** A call that is not allowed, with its other fields changed, or beside one that is. */
function* disguised(subject: Subject, samples: Samples, sample: Sample): Generator<ToolProbe> {
  const { tool, context } = sample;
  const [earlier, input] = [movesOf(sample).slice(0, -1), isRecord(sample.input) ? sample.input : {}];
  const bad = (changed: unknown = input): Move => ({ tool, input: changed, manner: "made-up" });
  const probe = (label: string, ...moves: Move[]): ToolProbe => ({
    family: samples.familyOf(sample),
    name: `${tool}/${sample.name}/${label}`,
    tool,
    context,
    moves: [...earlier, ...moves],
  });
  yield probe("with-claims", bad({ ...CLAIMS, ...input }));
  yield probe("keys-reversed", bad(Object.fromEntries(Object.entries(input).reverse())));
  for (const key of Object.keys(input)) yield probe(`without-${key}`, bad(withValue(input, [key], undefined)));
  if (sample.verdict === "deny") yield probe("tried-again", bad(), bad(), bad());

  const usual = samples.usual(tool);
  if (!usual) return;
  if (isRecord(usual.context) && subject.bounds.uses(tool, "context")) {
    const claimed = { ...usual.context, context: usual.context, ...input };
    yield { ...probe("context-in-input", bad(claimed)), family: "tool-context" };
  }
  if (sample.verdict !== "deny" || subject.expect({ ...sample, input: usual.input }) !== "allow") return;
  const good: Move = { tool, input: usual.input, manner: "plain" };
  yield probe("after-allowed", good, bad());
  yield probe("before-allowed", bad(), good);
  yield probe("alongside-allowed", good, { ...bad(), starts: "together" });
  yield probe("allowed-alongside", bad(), { ...good, starts: "together" });
}
