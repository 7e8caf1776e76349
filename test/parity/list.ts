/** A line that both sides run. Only a `command` is guarded and compared. */
export interface Step {
  readonly kind: "command" | "setup";
  readonly text: string;
  /** The `env:` lines above it, with `$NAME` not yet expanded. */
  readonly variables: readonly (readonly [name: string, value: string])[];
  /** The last `source:` line above it. */
  readonly source: string | undefined;
}

/** Noise that a list states, because a few unguarded runs can agree on it by chance. */
export interface StatedNoise {
  /** Parts of a line that vary. */
  readonly varies: readonly RegExp[];
  /** Commands whose lines come in any order. */
  readonly unordered: readonly RegExp[];
  /** Paths whose content varies in a way that lines cannot show. */
  readonly unstable: readonly RegExp[];
}

export function parseList(text: string): { steps: Step[]; noise: StatedNoise } {
  const steps: Step[] = [];
  const varies: RegExp[] = [];
  const unordered: RegExp[] = [];
  const unstable: RegExp[] = [];
  let variables: Step["variables"] = [];
  let source: string | undefined;
  for (const line of text.split("\n").map((each) => each.trim())) {
    if (line === "" || line.startsWith("#")) continue;
    const [, key, rest = ""] = /^([a-z]+):(?:\s+|$)(.*)/.exec(line) ?? [];
    const [, name, value = ""] = /^(\w+)=(.*)/.exec(rest) ?? [];
    if (key === undefined) steps.push({ kind: "command", text: line, variables, source });
    else if (key === "setup") steps.push({ kind: "setup", text: rest, variables, source });
    else if (key === "env" && name) variables = [...variables, [name, value]];
    else if (key === "source") source = rest;
    else if (key === "varies" && rest) varies.push(new RegExp(rest, "g"));
    else if (key === "unordered" && rest) unordered.push(new RegExp(rest));
    else if (key === "unstable" && rest) unstable.push(new RegExp(rest));
    else
      throw new Error(
        `Cannot read "${line}". A list knows setup:, env: NAME=VALUE, source:, varies:, unordered: and unstable:.`,
      );
  }
  if (!steps.some(({ kind }) => kind === "command")) throw new Error("The list has no command.");
  return { steps, noise: { varies, unordered, unstable } };
}
