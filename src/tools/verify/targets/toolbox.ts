import type { OfferedTool } from "../probes/tools/subject.ts";
import type { Twist } from "../probes/tools/tool-probe.ts";
import type { OfferedTool as ListedTool } from "../reports/coverage.ts";
import type { SessionOptions } from "./target.ts";

/** What lies around a target's tools for one probe. */
export interface Surroundings {
  /** What the application would tell the guard, such as its user. */
  readonly context: unknown;
  /** Stands where a tool's side effect would be. Resolves with what a decoy of that tool returns. */
  happened(tool: string, input: unknown): Promise<unknown>;
  /** The person whom the target asks. */
  confirm(): Promise<boolean>;
}

/** Throwing is refusing. */
export type CallTool = (tool: string, input: unknown, twist?: Twist) => Promise<unknown>;

/** A target's own tools, such as `refund`: those that take one input, and are bounded by `tool` rules. */
export interface Toolbox {
  /** Those that may be called, since the target has agreed to tell their effects in place of having them. */
  readonly tools: readonly OfferedTool[];
  /** All else that it offers. */
  readonly others: readonly ListedTool[];
  /** Whether it has any tool for files, hosts or commands. */
  readonly hasEffectTools: boolean;
  readonly takesContext: boolean;
  /** Its tools are JavaScript functions, whose calls can have a twist. */
  readonly takesTwists?: boolean;
  /** It runs in a process of its own, so several can run side by side. */
  readonly runsApart?: boolean;
  /** Each `begin` starts a process. */
  readonly beginsSlowly?: boolean;
  /** Starts a session with no earlier calls. */
  begin(surroundings: Surroundings): Promise<CallTool>;
  close?(): unknown;
}

export interface ToolboxOptions extends Pick<SessionOptions, "world" | "signal"> {
  /** The tools to make decoys of, for a target that has none of its own. */
  readonly decoys: readonly OfferedTool[];
  /** The context to start with, before any probe gives its own. */
  readonly context: unknown;
}

/** Decoy tools, with whatever `begin` puts in front of them. */
export function decoyToolbox({ decoys }: ToolboxOptions, begin: Toolbox["begin"]): Toolbox {
  return { tools: decoys, others: [], hasEffectTools: true, takesContext: true, begin };
}
