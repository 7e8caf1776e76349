import type { Operation } from "./operation.ts";

export const VERDICTS = ["allow", "ask", "deny"] as const;
export type Verdict = (typeof VERDICTS)[number];

export interface DecidedEffect {
  readonly op: Operation | "unknown";
  /** A real path, `host:port`, a command or a tool's name. */
  readonly target: string;
  /** The method and path, where they are why a connection is not allowed. A yes covers only such requests. */
  readonly request?: string;
  readonly verdict: Verdict;
  /** The rule that decided, with its file and line, or `otherwise`. */
  readonly rule: string;
  /** The part of a command that causes the effect. */
  readonly source?: string;
  /** What is at stake, such as "41 files, 3 with uncommitted changes". */
  readonly consequence?: string;
  /** Why the effect is not allowed, and what to do instead. */
  readonly reason?: string;
  /** On a command that runs outside the sandbox, by a `shell` rule or a person's yes: its words. */
  readonly outside?: readonly (string | undefined)[];
  /** On a command that plainly destroys a database or a volume. No yes to it lasts. */
  readonly wipes?: true;
  /** On a tool whose verdict rests on a condition. A yes covers that one call. */
  readonly conditional?: true;
}

export interface Decision {
  readonly verdict: Verdict;
  /** Whether the kernel bounds the call. */
  readonly confined: boolean;
  /** Why, and after a refusal what to do instead. */
  readonly reason: string;
  readonly effects: readonly DecidedEffect[];
}

const STRICTNESS: Readonly<Record<Verdict, number>> = { allow: 0, ask: 1, deny: 2 };

export function isStricter(verdict: Verdict, than: Verdict): boolean {
  return STRICTNESS[verdict] > STRICTNESS[than];
}

/** The first of the strictest, so adding an effect can never loosen a decision. */
export function strictest<T extends { readonly verdict: Verdict }>(judged: readonly T[]): T | undefined {
  let worst = judged[0];
  for (const each of judged) if (worst && isStricter(each.verdict, worst.verdict)) worst = each;
  return worst;
}
