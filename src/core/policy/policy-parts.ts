// What a policy is made from, and how its layers add up.
import { memoised } from "../model/lists.ts";
import type { Operation } from "../model/operation.ts";
import { compileLayer, type Machine, type Source } from "./compile.ts";
import type { PolicyDocument } from "./document.ts";
import type { Rule } from "./rule.ts";
import { RuleSet } from "./rule-set.ts";
import { type OwnPlaces, selfProtection } from "./self-protection.ts";
import { mergeSettings, type Settings } from "./settings.ts";

export interface PolicyParts {
  /** The system's, the user's and the project's documents. In each layer, a file follows those that it extends. */
  readonly layers: readonly (readonly Source[])[];
  readonly machine: Machine;
  readonly places: OwnPlaces;
  /** Sentences that explain a refusal which the files alone would not, such as a file that is not trusted. */
  readonly notices: readonly string[];
  /** Rules that an earlier process compiled from the same parts. */
  readonly compiled?: (op: Operation) => readonly Rule[] | undefined;
  /** The file or object that a person or program named, if the policy was not found by its folder. */
  readonly named?: string | PolicyDocument;
  /** Whether the policy files are unchanged since they were read. */
  readonly isCurrent: () => boolean;
}

/** The rules of all layers with the built-in ones. */
export function rulesIn({ layers, machine: given, places, compiled }: PolicyParts): RuleSet {
  // The rules on reading, writing and deleting name mostly the same paths.
  const machine = { ...given, realPath: memoised(given.realPath) };
  const stated = layers.map((layer) => trustedIn(layer).findLast(({ otherwise }) => otherwise)?.otherwise);
  const rulesFor = (op: Operation): readonly Rule[] =>
    compiled?.(op) ?? [
      ...layers.flatMap((layer) => compileLayer(layer, op, machine)),
      ...selfProtection(op, places, machine),
    ];
  const otherwise = stated.includes("ask") && !stated.includes("deny") ? "ask" : "deny";
  return new RuleSet(rulesFor, otherwise, machine.ignoresCase);
}

/** The system's settings come last, so that they win. */
export function settingsIn({ layers }: PolicyParts): Settings {
  return mergeSettings(layers.toReversed().flatMap(trustedIn));
}

export function sharedSettingsIn({ layers }: PolicyParts): Settings {
  const above = layers.toReversed().flatMap((layer) => layer.filter(({ isAbove }) => isAbove));
  return mergeSettings(above.map(({ document }) => document));
}

function trustedIn(layer: readonly Source[]): PolicyDocument[] {
  return layer.filter(({ untrusted }) => !untrusted).map(({ document }) => document);
}
