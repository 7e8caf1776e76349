import type { Pipeline } from "../../core/gate/pipeline.ts";
import { sandboxLevel } from "../../core/sandbox/level.ts";
import { type Exchange, isReadOnly, readableNotes } from "./exchange.ts";
import { optionalText } from "./fields.ts";
import { catchCommands } from "./shell-prefix.ts";

/**
 * How a session's commands reach `ambit run`.
 * - `prefix`: Claude Code's shell prefix hands them over as they are.
 * - `both`: no hook has seen the prefix work, so they are rewritten too.
 * - `rewrite`: the hook replaces them, and another hook could replace them again.
 * - `none`: they run unconfined.
 */
export type Delivery = "prefix" | "both" | "rewrite" | "none";

export function machineHasSandbox({ env }: Pipeline): boolean {
  return sandboxLevel(env) !== "none";
}

/** Also has the shell prefix hand the session's commands over. The sandbox is looked up only where it matters. */
export function prepareDelivery(exchange: Exchange, isCommand: boolean): Delivery {
  const { host, payload, use, pipeline, prefix, hasSandbox = machineHasSandbox } = exchange;
  if (!host.rewriting || !(prefix || isCommand) || !hasSandbox(pipeline)) return "none";
  if (!prefix) return "rewrite";
  catchCommands(pipeline, exchange.enclosure ? pipeline.session : use.session, {
    node: exchange.launcher.node,
    readOnly: isReadOnly(exchange),
    transcript: optionalText(payload, "transcript_path"),
    grants: () => readableNotes(exchange),
  });
  return prefix === "seen" ? "prefix" : "both";
}
