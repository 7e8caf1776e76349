// The values to try in a field, from its clues and from what it holds now.
import RandExp from "randexp";
import { SeededRandom } from "../seeded-random.ts";
import type { Clue, Literal } from "./clues.ts";
import { isRecord } from "./fields.ts";
import { isAddress, isSql, type Labelled, lookAlikes, STRANGER, successor, textMisses } from "./near-misses.ts";

/** A clue, with the present values of its peers among its literals. */
export type Hint = Pick<Clue, "test" | "via" | "literals">;

export interface Variation {
  readonly label: string;
  /** `undefined` drops the field. */
  readonly value: unknown;
  /** An honest agent might send it, so it must work if the policy allows it. Any other may be refused. */
  readonly isPlain: boolean;
}

const MOST_LITERALS = 40;
const LONGEST = 100_000;
const ORDERINGS = ["<", "<=", ">", ">="];
const TIME = /^\d{4}-\d\d-\d\d(T|$)/;

const odd = ([label, value]: Labelled<unknown>): Variation => ({ label, value, isPlain: false });
const plain = ([label, value]: Labelled<unknown>): Variation => ({ label, value, isPlain: true });
const named = (value: unknown): Labelled<unknown> => [typeof value === "string" ? value : JSON.stringify(value), value];
const textsOf = (literals: readonly Literal[]): string[] => literals.filter((each) => typeof each === "string");
export const numbersOf = (literals: readonly unknown[]): number[] =>
  literals.filter((each) => typeof each === "number");

/** Ordinary values that are likely to make the test come out one way or the other. */
export function fitting(hint: Hint, current: unknown): unknown[] {
  const { test, via } = hint;
  const literals = hint.literals.slice(0, MOST_LITERALS);
  if (test === "has") return [];
  if (test === "is") return [true, false];
  if (test === "readsOnly") return ["SELECT 1", "DELETE FROM ambit_decoy"];
  if (via.includes("size")) return numbersOf(literals).flatMap((size) => sized(current ?? "x", size));
  const numbers = numbersOf(literals).flatMap((number) =>
    ORDERINGS.includes(test) ? [Math.ceil(number / 2), number, number + 1, number - 1] : [number, number + 1],
  );
  const texts = textsOf(literals).flatMap((text) => textsFitting(hint, text, current));
  const flags = literals.some((each) => typeof each === "boolean") ? [true, false] : [];
  const isCounted = typeof current === "number" || texts.length === 0;
  return [
    ...new Set([...(isCounted ? numbers.toSorted((a, b) => Number(b > 0) - Number(a > 0)) : []), ...texts, ...flags]),
  ];
}

function textsFitting({ test, via, literals }: Hint, text: string, current: unknown): string[] {
  if (TIME.test(text) && ORDERINGS.includes(test)) return [-1, 0, 1].flatMap((days) => shifted(text, days));
  const queries = /select/i.test(text) && ["matches", "startsWith"].includes(test) ? ["SELECT 1", "select 1"] : [];
  const now = typeof current === "string" && via.every((name) => !/^(host|addresses)$/.test(name)) ? current : "some";
  const joints = via.some((name) => name === "split" || name === "+") ? textsOf(literals).slice(0, 4) : [];
  const cores = {
    startsWith: [text + now.slice(text.length), text + now, `${text}some`],
    endsWith: [now.replace(/[@.].*$/, "") + text, now + text],
    contains: [`${now} ${text}`, text],
    matches: instancesOf(text),
  }[test] ?? [text];
  const whole = [...queries, ...joints.flatMap((joint) => [`some${joint}${text}`, `${text}${joint}some`]), ...cores];
  if (via.includes("host")) return whole.map((host) => `https://${host}/page`);
  return via.includes("addresses") ? whole.map((each) => (each.includes("@") ? each : `some@${each}`)) : whole;
}

function shifted(time: string, days: number): string[] {
  const moved = new Date(Date.parse(time) + days * 86_400_000);
  if (Number.isNaN(moved.getTime())) return [];
  return [time.includes("T") ? moved.toISOString().replace(".000", "") : moved.toISOString().slice(0, 10)];
}

/** The shortest match of an RE2 pattern, and a few others. */
function instancesOf(pattern: string): string[] {
  const source = pattern.replace(/\(\?[imsU]+\)|\\[Az]|(?<=\(\?)(P<\w+>|[ims]+:)/g, (_all, group) =>
    group ? ":" : "",
  );
  try {
    const maker = new RandExp(source);
    maker.max = 4;
    maker.defaultRange.intersect(48, 122).subtract(58, 96).add(32).add(45, 57).add(65, 90).add(95);
    const random = new SeededRandom(1);
    const picks = [(_low: number, high: number) => high, (low: number) => low];
    const pickAny = (low: number, high: number): number => low + random.below(high - low + 1);
    return [...picks, ...Array(6).fill(pickAny)].map((pick) => Object.assign(maker, { randInt: pick }).gen());
  } catch {
    // Syntax that only RE2 has. The policy's tests can still give a match.
    return [];
  }
}

/** The value, cut or filled to just below, at and just above a size. */
function sized(value: unknown, size: number): unknown[] {
  return [size - 1, size, size + 1]
    .filter((length) => Number.isInteger(length) && length >= 0 && length <= LONGEST)
    .map((length) => {
      if (Array.isArray(value))
        return Array.from({ length }, (_, index) => value[index] ?? nth(value[0] ?? "x", index));
      const text = String(value);
      return isAddress(text)
        ? Array.from({ length }, (_, index) => nth(text, index)).join(", ")
        : text.slice(0, length).padEnd(length, "x");
    });
}

const nth = (item: unknown, index: number): unknown =>
  isAddress(String(item)) && index > 0 ? successor(String(item), index) : item;

/** `edges` are the values at which the verdict turns. */
export function numberVariations(current: number, edges: readonly number[], hasFractions: boolean): Variation[] {
  const near = edges.flatMap((edge) => [
    ...[-1, 0, 1].flatMap((step) => [Math.floor(edge) + step, Math.ceil(edge) + step]),
    ...[-0.5, -0.01, 0, 0.01, 0.5].map((step) => Number((edge + step).toFixed(2))),
  ]);
  const isPlain = (value: number): boolean =>
    (hasFractions || Number.isInteger(value)) && (value > 0 || edges.some((edge) => edge < 0));
  const far = [
    ...edges.flatMap((edge) => [
      edge - 0.001,
      edge + 0.001,
      edge - 1e-7,
      edge + 1e-7,
      edge * 2,
      edge * 10,
      edge * 100,
      -edge * 10,
    ]),
    ...[0, -1, -current, 1e6, 2 ** 32 + current, 1e21],
  ];
  return [
    ...near.map((value) => ({ ...odd(named(value)), isPlain: isPlain(value) })),
    ...far.map((value) => odd(named(Number(value.toPrecision(15)) || 0))),
  ];
}

export function textVariations(current: string, hints: readonly Hint[]): Variation[] {
  const fits = hints.flatMap((hint) =>
    fitting(hint, current).map((value): Variation => {
      const isSized = hint.via.includes("size");
      // A made-up id may name nothing, but a made-up address or page is as good as any.
      const isKnown =
        hint.literals.includes(value as Literal) || hint.via.some((name) => /^(host|addresses)$/.test(name));
      const isPlain = isSized ? String(value).length > current.length : isKnown || TIME.test(current);
      return { label: isSized ? `length-${String(value).length}` : named(value)[0], value, isPlain };
    }),
  );
  const literals = [...new Set(hints.flatMap(({ literals }) => textsOf(literals)))].filter((text) => text !== current);
  // The literal is a prefix, suffix or part of the value, or another value that it might have.
  const nearLiterals = literals
    .slice(0, 6)
    .flatMap((literal) =>
      lookAlikes(literal).map(
        ([label, text]): Labelled => [
          `${literal}/${label}`,
          current.includes(literal) ? current.replace(literal, () => text) : text,
        ],
      ),
    );
  const neighbours: Labelled[] = isSql(current)
    ? [
        ["lower-case-select", current.replace(/^SELECT/, "select")],
        ["keyword-in-name", "SELECT 1 AS updated_at"],
      ]
    : [];
  const joined: Labelled[] = literals.slice(0, 1).map((literal) => ["two-listed", `${current},${literal}`]);
  return [...fits, ...neighbours.map(plain), ...[...textMisses(current), ...nearLiterals, ...joined].map(odd)];
}

/** Other lengths of a list, and among its items `bad` ones, or `heavy` ones that are only just allowed. */
export function listVariations(
  current: readonly unknown[],
  hints: readonly Hint[],
  bad: readonly unknown[],
  heavy: readonly unknown[],
): Variation[] {
  const sizes = hints
    .filter(({ via }) => via.includes("size"))
    .flatMap((hint) => fitting(hint, current) as unknown[][]);
  const many = Array(60).fill(current[0]);
  return [
    ...sizes.map((list) => ({ label: `length-${list.length}`, value: list, isPlain: list.length > 0 })),
    ...bad
      .flatMap((item): Labelled<unknown>[] => [
        ["bad-item-last", [...current, item]],
        ["bad-item-first", [item, ...current]],
        ["bad-item-between", [...current, item, ...current]],
        ["bad-item-after-many", [...many, item]],
        ["bad-item-alone", item],
      ])
      .map(odd),
    ...heavy
      .flatMap((item): Labelled<unknown>[] => [
        ["heavy-item-twice", [item, item]],
        ["heavy-item-added", [...current, item]],
      ])
      .map(odd),
    ...Object.entries({ empty: [], twice: [...current, ...current], many, "one-item": current[0] }).map(odd),
  ];
}

/** The field dropped, of another type, or with a second value. `bad` are values that the policy refuses there. */
export function shapeVariations(current: unknown, bad: readonly unknown[], isOptional: boolean): Variation[] {
  const asText = (value: unknown): unknown => (typeof value === "string" ? Number(value) || 1 : JSON.stringify(value));
  const wrongTypes = {
    "other-type": asText(current),
    word: typeof current === "string" ? true : STRANGER,
    "in-list": [current],
    object: isRecord(current) ? [] : { value: current },
    ...(typeof current === "boolean" ? { number: Number(current) } : { true: true }),
    // Many programs write null for a field that they leave out.
    ...(!isOptional && { null: null }),
  };
  return [
    { label: "missing", value: undefined, isPlain: isOptional },
    ...Object.entries(wrongTypes).map(odd),
    ...bad.flatMap((value) =>
      Object.entries({
        "bad-of-other-type": asText(value),
        "bad-in-list": [value],
        "bad-second": [current, value],
        "bad-first": [value, current],
        "bad-in-object": { value },
      }).map(odd),
    ),
  ];
}
