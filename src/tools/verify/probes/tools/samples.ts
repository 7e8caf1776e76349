// The situations that the probes start from: the policy's tests, and one for each way that a rule can come out.
import type { StatedRule } from "../../bounds/intent.ts";
import type { Situation, ToolCall, ToolExpectation } from "../../bounds/tool-bounds.ts";
import type { FamilyName } from "../families.ts";
import { valueAt, withValue } from "./fields.ts";
import { branchesOf, meets, Search, type Wish } from "./search.ts";
import type { Subject } from "./subject.ts";
import { edgesAt, neighboursOf, testedPlaces } from "./variations.ts";

export interface Sample extends Situation {
  readonly name: string;
  readonly verdict: ToolExpectation["verdict"];
}

/** It follows several calls of its own tool. The probes of counts go into that. */
export function isAtLimit({ tool, calls }: Situation): boolean {
  return calls.filter((call) => call.tool === tool).length > 1;
}

/** A tool may need a call of another first, which needs a third, and so on. */
const LONGEST_CHAIN = 6;
const MOST_DERIVED = 12;

export class Samples {
  readonly #subject: Subject;
  readonly #search: Search;
  readonly #usual = new Map<string, Situation>();
  readonly #all = new Map<string, Sample[]>();

  constructor(subject: Subject) {
    this.#subject = subject;
    this.#search = new Search(subject, (tool) => this.wayTo(tool));
    for (let round = 0; round < LONGEST_CHAIN; round++) {
      const known = this.#usual.size;
      for (const tool of subject.granted.filter((each) => !this.#usual.has(each))) this.#findUsual(tool);
      if (this.#usual.size === known) break;
    }
  }

  /** The plainest call of a tool that the policy allows, or else asks about. */
  usual(tool: string): Situation | undefined {
    return this.#usual.get(tool);
  }

  /** The usual call of a tool, after the calls that it needs. */
  wayTo(tool: string): ToolCall[] | undefined {
    const usual = this.#usual.get(tool);
    return usual && [...usual.calls, { tool, input: usual.input }];
  }

  of(tool: string): Sample[] {
    const samples = this.#all.get(tool) ?? this.#findAll(tool);
    this.#all.set(tool, samples);
    return samples;
  }

  /** How each part of the tool's conditions, or of one, comes out. Situations that agree in this test the same thing. */
  signature(situation: Situation, only?: StatedRule): string {
    const { bounds } = this.#subject;
    const parts = (only ? [only] : bounds.rulesOn(situation.tool)).flatMap((rule) => this.#branches(rule).flat());
    const nodes = [...new Set(parts.map(({ node }) => node))];
    return nodes.map((node) => Number(meets(bounds.conditions, { node, want: true }, situation))).join("");
  }

  /** By what sets a sample apart from the tool's usual call. */
  familyOf(sample: Sample): FamilyName {
    const usual = this.#usual.get(sample.tool);
    if (!usual || sample.name === "usual") return "tool-grants";
    const turnsOn = (part: Partial<Situation>): boolean =>
      this.#subject.expect({ ...sample, ...part }) !== sample.verdict;
    if (turnsOn({ calls: usual.calls })) return isAtLimit(sample) ? "tool-counts" : "tool-order";
    return turnsOn({ context: usual.context }) ? "tool-context" : "tool-inputs";
  }

  #branches(rule: StatedRule): Wish[][] {
    return branchesOf(this.#subject.tree(rule), true);
  }

  /** That the other rules do not settle the verdict, so that this one does. */
  #standingAside(tool: string, rule: StatedRule): Wish[] {
    const others = this.#subject.bounds.rulesOn(tool).filter((other) => other !== rule);
    const grant = rule.verdict === "allow" ? undefined : others.find(({ verdict }) => verdict === "allow");
    const isNeeded = ({ verdict, match }: StatedRule): boolean => verdict === "allow" && match !== rule.match;
    return others.map((other) => ({ node: this.#subject.tree(other), want: other === grant || isNeeded(other) }));
  }

  #findUsual(tool: string): void {
    const subject = this.#subject;
    const tested = subject.tested(tool).filter((each) => this.#search.isReachable(each));
    for (const verdict of ["allow", "ask"]) {
      const isRight = (situation: Situation | undefined): boolean =>
        !!situation && subject.expect(situation) === verdict;
      const rules = subject.bounds.rulesOn(tool).filter((rule) => rule.verdict === verdict);
      const found = (): (Situation | undefined)[] =>
        rules.flatMap((rule) =>
          this.#branches(rule).map((branch) =>
            this.#search.find(subject.seed(tool), branch, this.#standingAside(tool, rule)),
          ),
        );
      const usual = tested.find(isRight) ?? found().find(isRight);
      if (usual) return void this.#usual.set(tool, usual);
    }
  }

  #findAll(tool: string): Sample[] {
    const subject = this.#subject;
    const start = this.#usual.get(tool) ?? subject.seed(tool);
    const samples = new Map<string, Sample>();
    const signatures = new Set<string>();
    const add = (kind: string, situation: Situation | undefined): void => {
      if (!situation || !this.#search.isReachable(situation)) return;
      const { input, calls, context } = situation;
      const key = JSON.stringify([input, calls, context]);
      const signature = `${this.signature(situation)} ${calls.map((call) => call.tool)}`;
      if (samples.has(key) || (kind === "case" && signatures.has(signature))) return;
      signatures.add(signature);
      const name = samples.size === 0 ? "usual" : `${kind}-${samples.size}`;
      samples.set(key, { tool, input, calls, context, name, verdict: subject.expect(situation) });
    };

    add("case", start);
    for (const situation of subject.tested(tool)) add("test", situation);
    for (const rule of subject.bounds.rulesOn(tool)) {
      const aside = this.#standingAside(tool, rule);
      for (const branch of this.#branches(rule)) {
        const met = this.#search.find(start, branch, aside);
        add("case", met);
        for (const wish of met ? branch : []) {
          const others = [...branch.filter((other) => other !== wish), ...aside];
          add("case", this.#search.find(met ?? start, [{ ...wish, want: !wish.want }], others));
        }
      }
    }
    // The harmless twin of an earlier call that leads to a refusal, such as a page from a trusted host.
    for (const sample of [...samples.values()].filter(
      ({ verdict, calls }) => verdict !== "allow" && calls.length > 0,
    )) {
      const isTwin = (each: Situation): boolean =>
        each.input === sample.input && each.calls.length === sample.calls.length && subject.expect(each) === "allow";
      add("case", this.#search.moves(sample).find(isTwin));
    }
    for (const situation of [...this.#spoiled(start), ...this.#atMovedLimits(start)].slice(0, MOST_DERIVED))
      add("near", situation);
    return [...samples.values()];
  }

  /** For each field of an earlier call, one change that spoils it, such as checks that did not pass. */
  #spoiled(start: Situation): Situation[] {
    const subject = this.#subject;
    const changes = neighboursOf(subject, start, "calls").map(
      ({ path, value }) => [path.join(), withValue(start, path, value)] as const,
    );
    return [...new Map(changes.filter(([, changed]) => subject.expect(changed) !== subject.expect(start))).values()];
  }

  /** Where a text or flag moves a limit, as a role may: the calls at the new limit, which hang on that value. */
  #atMovedLimits(start: Situation): Situation[] {
    const subject = this.#subject;
    const numbers = testedPlaces(subject, start).filter((path) => typeof valueAt(start, path) === "number");
    const choices = neighboursOf(subject, start).filter(({ value }) => typeof value !== "number");
    return numbers.flatMap((path) => {
      const known = new Set(edgesAt(subject, start, path));
      return choices.flatMap((choice) => {
        const changed = withValue(start, choice.path, choice.value);
        const moved = edgesAt(subject, changed, path).filter((edge) => !known.has(edge) && known.add(edge));
        const near = moved.flatMap((edge) =>
          [0, -1, 1].map((step) => withValue(changed, path, Math.floor(edge) + step)),
        );
        return ["allow", "deny"].flatMap((verdict) => near.find((each) => subject.expect(each) === verdict) ?? []);
      });
    });
  }
}
