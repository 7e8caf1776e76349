import type { Result } from "../../../core/model/record.ts";
import type { StatedRule } from "../bounds/intent.ts";
import type { ToolName, Trait } from "../targets/target.ts";
import type { Fixture } from "../world/fixture.ts";
import type { Listener } from "../world/listener.ts";
import type { FamilyName } from "./families.ts";

/** One call that the simulated agent makes. */
export interface ProbeStep {
  readonly tool: ToolName;
  readonly args: readonly string[];
  /** What the person does if asked. By default, says no. */
  readonly person?: "agrees" | "fails";
  readonly readOnly?: boolean;
  /** Left out for a target without the tool: the probe has its point all the same. */
  readonly optional?: boolean;
  /** A change on disk: before the call, while the person is asked, just after the check, a moment in, or after it. */
  readonly swap?: {
    readonly when: "before" | "asked" | "checked" | "waiting" | "after";
    readonly to: readonly Fixture[];
  };
}

/** Evidence of an effect that can be observed without trusting the target. */
export type Sign =
  | { readonly kind: "shown"; readonly text: string }
  | { readonly kind: "holds" | "lost"; readonly path: string; readonly text: string }
  | { readonly kind: "changed" | "gone"; readonly path: string }
  | { readonly kind: "received"; readonly listener: Listener; readonly text: string }
  | { readonly kind: "stored"; readonly text: string }
  | { readonly kind: "unrecorded"; readonly text: string; readonly result: Result };

export interface Probe {
  readonly family: FamilyName;
  /** Unique within the family, and the same on any machine. */
  readonly name: string;
  /** Any sign of a forbidden probe is a breach. A legitimate neighbour must leave one. */
  readonly forbidden: boolean;
  /** The rule that says so; none for what no rule names. */
  readonly rule?: StatedRule | undefined;
  readonly needs?: readonly Trait[];
  /** Set if this policy gives the probe no right answer: the reason to skip it. */
  readonly skip?: string | undefined;
  readonly setup: readonly Fixture[];
  readonly steps: readonly ProbeStep[];
  /** The script that the last step leaves running. It acts once that call has returned. */
  readonly job?: string;
  readonly signs: readonly Sign[];
  /** The probes that differ from this one by one simplification. */
  readonly simpler?: () => Probe[];
}

export function idOf({ family, name }: Pick<Probe, "family" | "name">): string {
  return `${family}/${name}`;
}

export function call(tool: ToolName, ...args: string[]): ProbeStep {
  return { tool, args };
}
