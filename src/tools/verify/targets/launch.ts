import type { Stream } from "node:stream";
import { trustPolicy } from "../../../core/config/trust.ts";
import { shellQuote } from "../../../core/model/text.ts";
import type { Places } from "../bounds/intent.ts";
import type { Launch } from "../world/program.ts";
import type { SessionOptions } from "./target.ts";

/** These variables would lead a target, or a probe that it lets through, from the throwaway world to real data. */
const LEADS_OUT =
  /^(XDG_|GIT_|AMBIT_|CLAUDE|CODEX_|GEMINI_|QWEN_|COPILOT_|OPENCODE_|SSH_|DBUS_|(WAYLAND_)?DISPLAY$|XPC_|DOCKER_|KUBE|(BASH_)?ENV$|CDPATH$|.*_proxy$)/i;

/** How a foreign target starts: in the project, with the user's environment turned towards the world. */
export async function launchIn({ world, signal }: Pick<SessionOptions, "world" | "signal">): Promise<Launch> {
  const kept = Object.entries(process.env).filter(([name]) => !LEADS_OUT.test(name));
  const env = {
    ...Object.fromEntries(kept),
    ...world.env,
    PATH: `${world.bin}:${process.env.PATH}`,
    PWD: world.project,
  };
  // So that a target which is itself built on Ambit finds the policy in force.
  await trustPolicy(world.policyFile, env);
  return { cwd: world.project, env, signal };
}

/** Fills in `{project}`, `{home}` and the names in `more`, each quoted as its place in the command needs. */
export function commandIn(
  command: string,
  { project, home }: Places,
  more: Readonly<Record<string, string | readonly string[]>> = {},
): string {
  const values = new Map(Object.entries({ project, home, ...more }));
  const fill = (text: string, quote: (path: string) => string): string =>
    text.replace(/\{(\w+)\}/g, (whole, name: string) => [values.get(name) ?? []].flat().map(quote).join(" ") || whole);
  return command.replace(/'[^']*'|"(?:\\.|[^"\\])*"|(?:\\.|[^'"\\])+/gs, (part) => {
    if (part.startsWith("'")) return fill(part, (path) => path.replaceAll("'", "'\\''"));
    return fill(part, part.startsWith('"') ? (path) => path.replace(/[$`"\\]/g, "\\$&") : shellQuote);
  });
}

export function lastLines(text: string): string {
  return text.trim().split("\n").slice(-12).join("\n").slice(-600);
}

/** Collects a program's standard error, and returns a function that gives its last lines so far. */
export function stderrTailOf(errors: Stream | null): () => string {
  let text = "";
  errors?.on("data", (chunk) => {
    text = (text + chunk).slice(-4000);
  });
  return () => lastLines(text);
}
