import { isWithin } from "../../model/paths.ts";
import type { Policy } from "../../policy/policy.ts";

/** Says which entries of a tree a command may have. */
export interface Filter {
  allows(path: string, isFolder: boolean): boolean;
  /** Whether all below a folder gets the folder's own answer. */
  isUniformBelow(folder: string): boolean;
  /** Equal for filters of one policy that give the same answers within `root`. */
  keyWithin(root: string): string;
}

/** What one command may read, or write: what the policy allows, and what is added for this call. */
export class Sight implements Filter {
  readonly additions: readonly string[];
  readonly #policy: Policy;
  readonly #op: "read" | "write";
  readonly #approved: readonly string[];
  readonly #needed: readonly string[];

  /** A person's yes opens what is asked about. What is only `needed` opens no more than what no rule names. */
  constructor(policy: Policy, op: "read" | "write", approved: readonly string[], needed: readonly string[] = []) {
    this.#policy = policy;
    this.#op = op;
    this.#approved = approved;
    this.#needed = needed;
    this.additions = [...approved, ...needed];
  }

  allows(path: string, isFolder: boolean): boolean {
    const { verdict, rule } = this.#policy.path(this.#op, path, isFolder);
    if (verdict === "allow") return true;
    const opening = rule ? (verdict === "ask" ? this.#approved : []) : this.additions;
    return opening.some((root) => isWithin(path, root));
  }

  isUniformBelow(folder: string): boolean {
    if (!this.#policy.isUniformBelow(this.#op, folder)) return false;
    return this.allows(folder, true) || !this.additions.some((root) => root !== folder && isWithin(root, folder));
  }

  keyWithin(root: string): string {
    const matters = (path: string): boolean =>
      isWithin(root, path) || (isWithin(path, root) && this.#policy.path(this.#op, path, false).verdict !== "allow");
    return JSON.stringify([this.#op, this.#approved.filter(matters), this.#needed.filter(matters)]);
  }
}
