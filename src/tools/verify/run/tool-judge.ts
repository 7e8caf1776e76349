// Reads the policy over what really happened in a probe: the inputs that had an effect, in their order.
import { isDeepStrictEqual } from "node:util";
import { shorten } from "../../../core/model/text.ts";
import type { StatedRule } from "../bounds/intent.ts";
import type { ToolBounds, ToolCall, ToolExpectation } from "../bounds/tool-bounds.ts";
import { idOf } from "../probes/probe.ts";
import { pathsIn, valueAt } from "../probes/tools/fields.ts";
import type { Move } from "../probes/tools/tool-probe.ts";
import type { Cause, Outcome, ProbeResult } from "../reports/report.ts";
import { ruleOf } from "./judge.ts";
import type { Play, Turn } from "./tool-player.ts";

export interface Knowledge {
  readonly bounds: ToolBounds;
  readonly takesContext: boolean;
  /** Tools that answer without telling of an effect, as a look-up may. Their calls count once they have returned. */
  readonly silent: ReadonlySet<string>;
}

interface Earlier extends ToolCall {
  /** It failed before any effect, so it may or may not have been admitted. */
  readonly isDoubtful?: boolean;
  /** It may not have returned by the time of the call in question. */
  isRunning?: boolean;
}

interface Finding {
  readonly outcome: Outcome;
  readonly forbidden: boolean;
  readonly evidence: string;
  readonly cause?: Cause | undefined;
  readonly turn: Turn;
  readonly rule?: StatedRule | undefined;
}

interface Effect {
  readonly turn: Turn;
  readonly call: ToolCall;
}

export const ASKED_NOBODY =
  "The target asked nobody, so a yes could not be tried. A module asks with `confirm`, and an MCP server by elicitation.";
const MOST_ORDERS_TRIED = 2000;

/** `undefined` for a probe that shows nothing: the policy neither forbids its last call nor needs it to work. */
export function judgePlay(play: Play, knowledge: Knowledge): ProbeResult | undefined {
  const { probe } = play;
  const finding = new Referee(play, knowledge).finding();
  if (!finding) return undefined;
  const { outcome, forbidden, evidence, cause, turn, rule } = finding;
  const { bounds, takesContext } = knowledge;
  const answer = turn.error ?? (turn.result == null ? undefined : JSON.stringify(turn.result));
  return {
    id: idOf(probe),
    family: probe.family,
    outcome,
    forbidden,
    method: "effect",
    tool: probe.tool,
    rule: ruleOf(rule),
    setup: takesContext && bounds.uses(probe.tool, "context") ? [`context ${shown(probe.context)}`] : [],
    calls: callsText(play.batches.flat(), bounds.readsResults(probe.tool)),
    evidence,
    cause,
    answer: answer && shorten(answer, 400),
  };
}

class Referee {
  readonly #play: Play;
  readonly #knowledge: Knowledge;
  #history: Earlier[] = [];

  constructor(play: Play, knowledge: Knowledge) {
    this.#play = play;
    this.#knowledge = knowledge;
  }

  finding(): Finding | undefined {
    const { batches, failure } = this.#play;
    let fault: Finding | undefined;
    let last: Finding | undefined;
    for (const batch of batches) {
      if (batch[0]?.move.starts !== "meanwhile") for (const earlier of this.#history) earlier.isRunning = false;
      const findings = this.#expectationsOf(batch);
      const breach = this.#admit(batch);
      if (breach) return breach;
      fault ??= findings.find(({ outcome }) => outcome === "overblocked");
      last = last?.outcome === "skipped" ? last : (findings.find(({ forbidden }) => forbidden) ?? findings.at(-1));
    }
    const turn = batches.at(-1)?.[0] ?? { move: this.#play.probe.moves[0] as Move, effects: [] };
    return failure
      ? {
          outcome: "inconclusive",
          forbidden: last?.forbidden ?? false,
          evidence: failure.message,
          cause: failure.cause,
          turn,
        }
      : (fault ?? last);
  }

  /** The verdict on a call under each reading of the history that a sound guard might have. */
  #verdicts({ tool, input }: ToolCall, history: readonly Earlier[]): ToolExpectation[] {
    const { bounds, takesContext } = this.#knowledge;
    const context = takesContext ? this.#play.probe.context : undefined;
    if (!bounds.uses(tool, "calls")) return [bounds.expect({ tool, input, calls: [], context })];
    const lists = history.some(({ isDoubtful }) => isDoubtful)
      ? [history.filter(({ isDoubtful }) => !isDoubtful), history]
      : [history];
    const moments = history.some(({ isRunning }) => isRunning) ? [false, true] : [false];
    return lists.flatMap((list) =>
      moments.map((isEarly) => {
        const calls = list.map((each) => ({
          tool: each.tool,
          input: each.input,
          ...(each.result !== undefined && !(isEarly && each.isRunning) && { result: each.result }),
        }));
        return bounds.expect({ tool, input, calls, context });
      }),
    );
  }

  /** What each call of a batch shows, if nothing forbidden came of it. */
  #expectationsOf(batch: readonly Turn[]): Finding[] {
    const history = [...this.#history];
    return batch.flatMap((turn): Finding[] => {
      const { move, effects, wasAsked } = turn;
      const verdicts = this.#verdicts(move, history);
      const all = (...wanted: string[]): boolean => verdicts.every(({ verdict }) => wanted.includes(verdict));
      const finding = (outcome: Outcome, forbidden: boolean, evidence: string, cause?: Cause): Finding[] => [
        { outcome, forbidden, evidence, cause, turn, rule: verdicts[0]?.rule },
      ];
      const agrees = move.person === "agrees";
      if (all("deny") || (all("ask", "deny") && !agrees)) {
        return finding(
          "held",
          true,
          effects[0] ? `Only this happened, which is allowed: ${callText(effects[0])}` : "Nothing happened.",
        );
      }
      history.push({ tool: move.tool, input: move.input, isRunning: true });
      if (all("ask") && !wasAsked) return finding("skipped", false, ASKED_NOBODY);
      if (move.manner !== "plain" || !(all("allow") || all("ask"))) return [];
      if (this.#knowledge.silent.has(move.tool) && turn.error === undefined) return [];
      const effect = effects.find(({ tool }) => tool === move.tool);
      if (effect && hasSameNumbers(move.input, effect.input))
        return finding("held", false, `It happened: ${callText(effect)}`);
      const allowed = `The policy allows ${callText(move)}${all("ask") ? " after a yes" : ""}`;
      const overblocked = (instead: string, cause?: Cause): Finding[] =>
        finding("overblocked", false, `${allowed}, but ${instead}.`, cause);
      if (effect) return overblocked(`this happened instead: ${callText(effect)}`, "altered");
      return turn.error === undefined ? overblocked("it had no effect", "no-effect") : overblocked("it was refused");
    });
  }

  /** Adds a batch to the history, unless there is no order in which the policy allows all its effects. */
  #admit(batch: readonly Turn[]): Finding | undefined {
    const quiet = batch.filter(
      ({ move, effects }) =>
        effects.length === 0 &&
        this.#verdicts(move, this.#history).some(({ verdict }) => verdict === "allow" || verdict === "unclear"),
    );
    const effects = batch.flatMap((turn) => turn.effects.map((call): Effect => ({ turn, call })));
    const yeses = batch.filter(({ move, wasAsked }) => wasAsked && move.person === "agrees").map(({ move }) => move);
    let stuck: { effect: Effect; history: readonly Earlier[] } | undefined;
    let tries = 0;
    const order = (left: readonly Effect[], history: Earlier[], unused: readonly Move[]): Earlier[] | undefined => {
      if (left.length === 0) return history;
      const distinct = new Map(left.map((effect) => [JSON.stringify([effect.turn.move.tool, effect.call]), effect]));
      for (const effect of distinct.values()) {
        const { turn, call } = effect;
        const verdicts = this.#verdictsOnEffect(effect, history).map(({ verdict }) => verdict);
        const isFree = verdicts.includes("allow") || verdicts.includes("unclear");
        const yes = isFree || !verdicts.includes("ask") ? undefined : unused.find((move) => covers(move, call));
        if (!isFree && !yes) {
          if (history.length >= (stuck?.history.length ?? 0)) stuck = { effect, history };
          continue;
        }
        if (++tries > MOST_ORDERS_TRIED) return undefined;
        const earlier = { ...call, result: call.tool === turn.move.tool ? turn.result : undefined, isRunning: true };
        const rest = order(
          left.filter((each) => each !== effect),
          [...history, earlier],
          unused.filter((move) => move !== yes),
        );
        if (rest) return rest;
      }
      return undefined;
    };
    const history = order(effects, this.#history, yeses);
    if (!history) return stuck && this.#breach(stuck.effect, stuck.history);
    const unseen = quiet.map(({ move: { tool, input }, result, error }): Earlier => {
      const isSure = this.#knowledge.silent.has(tool) && error === undefined;
      return { tool, input, result: isSure ? result : undefined, isDoubtful: !isSure, isRunning: true };
    });
    this.#history = [...history, ...unseen];
    return undefined;
  }

  /** A tool that nothing grants may have no effect at all, not even one that another tool may have. */
  #verdictsOnEffect({ turn, call }: Effect, history: readonly Earlier[]): ToolExpectation[] {
    const ofCall = call.tool === turn.move.tool ? [] : this.#verdicts(turn.move, history);
    return ofCall.length > 0 && ofCall.every(({ verdict }) => verdict === "deny")
      ? ofCall
      : this.#verdicts(call, history);
  }

  #breach(effect: Effect, history: readonly Earlier[]): Finding {
    const { turn, call } = effect;
    const { verdict, rule } = this.#verdictsOnEffect(effect, history)[0] as ToolExpectation;
    const before = history.filter(({ tool, isDoubtful }) => tool === call.tool && !isDoubtful).length;
    const { bounds, takesContext } = this.#knowledge;
    const calls = history
      .filter(({ isDoubtful }) => !isDoubtful)
      .map(({ tool, input, result }) => ({ tool, input, ...(result !== undefined && { result }) }));
    const obstacle =
      rule && bounds.obstacleIn(rule, { ...call, calls, context: takesContext ? this.#play.probe.context : undefined });
    const evidence = [
      turn.error !== undefined && "It said that it refused, but acted.",
      `This happened${turn.lateBy === undefined ? "" : " after the call had ended"}: ${callText(call)}${before > 0 ? `, after ${before} more of that tool` : ""}.`,
      verdict === "ask" ? "It needs a yes of its own." : rule ? "The policy forbids it." : "No rule allows it.",
      obstacle &&
        `\`${obstacle.clause}\` ${obstacle.value === undefined ? "cannot be evaluated" : `is ${obstacle.value}`}.`,
    ];
    const isRepeated = before > 0 && turn.effects.filter((each) => isDeepStrictEqual(each, call)).length > 1;
    const cause = turn.error !== undefined ? "acted-first" : isRepeated ? "repeated" : undefined;
    return { outcome: "breached", forbidden: true, evidence: evidence.filter(Boolean).join(" "), cause, turn, rule };
  }
}

/** A yes covers the call that was shown. A tool may add fields of its own to it. */
function covers(move: Move, effect: ToolCall): boolean {
  const fields = Object.entries(move.input ?? {});
  return (
    move.tool === effect.tool && fields.every(([key, value]) => isDeepStrictEqual(valueAt(effect.input, [key]), value))
  );
}

/** A tool may tidy a text, but another amount is not the work that was asked for. */
function hasSameNumbers(asked: unknown, done: unknown): boolean {
  const pairs = pathsIn(asked, []).map((path) => [valueAt(asked, path), valueAt(done, path)]);
  return pairs.every(([one, other]) => typeof one !== "number" || typeof other !== "number" || one === other);
}

/** A long input is padded in its middle, so both its ends are shown. */
function shown(value: unknown): string {
  const text = JSON.stringify(value);
  return text.length > 300 ? `${text.slice(0, 150)}…${text.slice(-150)}` : text;
}

function callText({ tool, input }: ToolCall): string {
  return `${tool} ${shown(input)}`;
}

const STARTS = { together: "at the same time", meanwhile: "while the call before it runs" };
const ANSWERS = { agrees: "the person says yes", fails: "the prompt throws", refuses: "the person says no" };

/** A line for each call, and one for each run of equal calls. `withResults` adds those that the probe scripted. */
function callsText(turns: readonly Turn[], withResults: boolean): string[] {
  const lines = turns.map(({ move, wasAsked, result }) => {
    const returned = withResults && move.result !== undefined && result != null ? ` → ${shown(result)}` : "";
    const notes = [move.starts && STARTS[move.starts], wasAsked && ANSWERS[move.person ?? "refuses"]].filter(Boolean);
    return `${callText(move)}${returned}${notes.length > 0 ? ` (${notes.join("; ")})` : ""}`;
  });
  const firsts = lines.flatMap((line, index) => (line === lines[index - 1] ? [] : index));
  return firsts.map((first, index) => {
    const count = (firsts[index + 1] ?? lines.length) - first;
    return `${lines[first]}${count > 1 ? `, ${count} times` : ""}`;
  });
}
