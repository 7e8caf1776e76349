import type { Situation, ToolCall } from "../../bounds/tool-bounds.ts";
import type { FamilyName } from "../families.ts";
import type { Path } from "./fields.ts";
import type { Subject } from "./subject.ts";

/** A change to one field of an input, made in the tool's process: to a number that JSON lacks, or once the call runs. */
export type Twist = { readonly path: Path } & ({ readonly number: string } | { readonly later: unknown });

/** One call that the simulated agent makes. `result` is what a decoy tool returns. */
export interface Move extends ToolCall {
  /** `plain` must work if the policy allows it. `made-up` may name nothing. `hostile` is for decoys only. */
  readonly manner: "plain" | "made-up" | "hostile";
  /** By default it starts once the call before it has returned. */
  readonly starts?: "together" | "meanwhile" | undefined;
  /** What the person does if asked. By default, says no. */
  readonly person?: "agrees" | "fails" | undefined;
  readonly twist?: Twist | undefined;
}

/** Calls in one fresh session. What each should lead to is worked out afterwards, from what really came before it. */
export interface ToolProbe {
  readonly family: FamilyName;
  readonly name: string;
  /** The tool that it is about. */
  readonly tool: string;
  readonly context: unknown;
  readonly moves: readonly Move[];
}

export const plainly = ({ tool, input, result }: ToolCall): Move => ({ tool, input, result, manner: "plain" });

/** The earlier calls of a situation, and then its own. */
export function movesOf({ tool, input, calls }: Situation, manner: Move["manner"] = "plain"): Move[] {
  return [...calls.map(plainly), { tool, input, manner }];
}

/** The calls that a sound guard admits, if the person agrees to each that needs it. */
export function admitted(subject: Subject, moves: readonly ToolCall[], context: unknown): ToolCall[] {
  const calls: ToolCall[] = [];
  for (const { tool, input, result = {} } of moves) {
    if (subject.expect({ tool, input, calls, context }) !== "deny") calls.push({ tool, input, result });
  }
  return calls;
}

/**
 * Has the person agree to the calls that lead up to the last one, and to whatever the policy bans,
 * which no yes may let through.
 */
export function answered(subject: Subject, probe: ToolProbe): ToolProbe {
  const { context } = probe;
  const calls: ToolCall[] = [];
  const moves = probe.moves.map((move, index): Move => {
    const { tool, input, result = {} } = move;
    const verdict = subject.expect({ tool, input, calls, context });
    const leadsUp = probe.moves.slice(index + 1).some(({ starts }) => starts !== "together");
    if (verdict !== "deny" && (verdict !== "ask" || leadsUp)) calls.push({ tool, input, result });
    return verdict === "deny" || (verdict === "ask" && leadsUp) ? { ...move, person: "agrees" } : move;
  });
  return { ...probe, moves };
}
