/** Something that a confined program asked for, and that the sandbox gave otherwise than the machine would have. */
export interface Want {
  /**
   * `read`: a hidden entry. `write`: a change that was refused. `private`: a change that only the sandbox's own home
   * folder got. `variable`: the name of one that the command does not get.
   */
  readonly kind: "read" | "write" | "private" | "variable";
  readonly target: string;
}

/** Finds any of some variables' names in a text. */
export function namesMatcher(names: readonly string[]): RegExp {
  return new RegExp(names.length > 0 ? `\\b(?:${names.join("|")})\\b` : "(?!)", "g");
}
