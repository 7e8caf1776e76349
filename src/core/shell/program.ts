import type { Invocation } from "./invocation.ts";
import type { Arguments, Grammar } from "./options.ts";

/** An entry that ships with Ambit. It may add code for what the declarative form cannot say. */
export interface Program extends Grammar {
  readonly commands?: Programs;
  /** The arguments are not options and operands, so all of them reach `refine` as they are. */
  readonly raw?: boolean;
  /** Arguments that, given alone, only print a version or help. By default those of a program that runs no code. */
  readonly informs?: string;
  /** What the program prints: some lines of its input, a number or hash, or a single name. */
  readonly prints?: "lines" | "number" | "name";
  /** Runs after the declared roles have had their effects. */
  readonly refine?: (call: Invocation, given: Arguments) => void;
  /** Arguments, and the effects that they must give. The tests run them all. */
  readonly examples?: Readonly<Record<string, string>>;
}

/** A key lists the names that share an entry. */
export type Programs = Readonly<Record<string, Program>>;

/** Finds entries by name. A group is built only when those before it lack a name, so that a cold start stays short. */
export function lookUpIn(groups: readonly (() => Programs)[]): (name: string) => Program | undefined {
  const byName = new Map<string, Program>();
  let built = 0;
  return (name) => {
    while (!byName.has(name) && built < groups.length) {
      for (const [names, program] of Object.entries(groups[built++]?.() ?? {})) {
        for (const each of names.split(" ")) byName.set(each, program);
      }
    }
    return byName.get(name);
  };
}
