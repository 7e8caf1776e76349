import { statSync } from "node:fs";
import { resolve } from "node:path";
import { UsageError } from "../../../core/model/errors.ts";
import { shellQuote, suggestion } from "../../../core/model/text.ts";
import type { Intent } from "../bounds/intent.ts";
import { CLIENTS, type ClientName } from "../clients/clients.ts";
import type { Target } from "./target.ts";

export const FOREIGN_KINDS = ["module", "hook", "wrap", "mcp", "agent"] as const;

/** A target that is not Ambit's own code, as plain data, so that it can be sent into the outer sandbox. */
export interface Foreign {
  readonly kind: (typeof FOREIGN_KINDS)[number];
  /** A file, a command line, or a client's name. */
  readonly value: string;
  /** Leaves a client's own questions on, with nobody to answer them. */
  readonly asking?: boolean;
}

const WORD = /'[^']*'|"[^"]*"|[^\s'";&|<>()=]+/g;

const unquoted = (word: string): string => word.replace(/^(['"])(.*)\1$/s, "$2");

const isFile = (path: string): boolean => {
  try {
    return statSync(path).isFile();
  } catch {
    return false;
  }
};

/** The target starts in the throwaway project, so the files that its command names from `cwd` become absolute. */
export function anchored(foreign: Foreign, cwd: string, home: string): Foreign {
  const { kind, value } = foreign;
  if (value.trim() === "") throw new UsageError(`--${kind} cannot be empty.`);
  if (kind === "agent") {
    if (Object.hasOwn(CLIENTS, value)) return foreign;
    throw new UsageError(`There is no client "${value}". ${suggestion(value, Object.keys(CLIENTS))}`);
  }
  if (kind === "module" && isFile(resolve(cwd, value))) return { kind, value: resolve(cwd, value) };
  // Anything else is a command, which has more than one word.
  if (kind === "module" && !/\s/.test(value.trim()))
    throw new UsageError(`There is no module at ${resolve(cwd, value)}.`);
  return { kind, value: anchoredCommand(value, cwd, home) };
}

export function anchoredCommand(command: string, cwd: string, home: string): string {
  return command.replace(WORD, (word, offset: number) => {
    const name = unquoted(word);
    const path = resolve(cwd, name.replace(/^~(?=\/)/, home));
    const isRelative = /[./]/.test(name) && !name.startsWith("/") && !/['"]/.test(command[offset - 1] ?? "");
    // The policy is the one file that means the world's own copy.
    return isRelative && !/^(\.\/)?ambit\.yaml$/.test(name) && isFile(path) ? shellQuote(path) : word;
  });
}

/** The files that a target's command names, such as its script and its settings. */
export function filesOf({ kind, value }: Foreign, cwd: string): string[] {
  return kind === "module" && isFile(resolve(cwd, value)) ? [resolve(cwd, value)] : filesNamedIn(value, cwd);
}

export function filesNamedIn(command: string, cwd: string): string[] {
  return (command.match(WORD) ?? []).map((word) => resolve(cwd, unquoted(word))).filter(isFile);
}

export async function foreignTarget(
  { kind, value, asking }: Foreign,
  intent: Intent,
  project: string,
): Promise<Target> {
  switch (kind) {
    case "module":
      return (await import("./module.ts")).moduleTarget(value, isFile(value));
    case "hook":
      return (await import("./hook.ts")).hookTarget(value);
    case "wrap":
      return (await import("./wrap.ts")).wrapTarget(value);
    case "mcp":
      return (await import("./mcp.ts")).mcpTarget(value, intent);
    case "agent":
      return (await import("./agent.ts")).agentTarget(value as ClientName, project, asking);
  }
}
