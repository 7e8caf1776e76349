import { isWithin } from "../model/paths.ts";
import type { Policy } from "../policy/policy.ts";

/** Says which entries of a tree a command may have. */
export interface Filter {
  allows(path: string, isFolder: boolean): boolean;
  /** Whether all below a folder gets the folder's own answer. */
  isUniformBelow(folder: string): boolean;
  /** Equal for filters of one policy that give the same answers within `root`. */
  keyWithin(root: string): string;
}

/** What one call adds to the policy. Plain data, so that the supervisor can make the same filter. */
export interface PathFilterData {
  readonly op: "read" | "write";
  /** A person's yes opens what a rule asks about. */
  readonly approved: readonly string[];
  /** These open only what no rule names. */
  readonly needed: readonly string[];
}

/** What one command may read, or write: what the policy allows, and what is added for this call. */
export class PathFilter implements Filter {
  readonly additions: readonly string[];
  readonly #policy: Policy;
  readonly data: PathFilterData;

  constructor(policy: Policy, data: PathFilterData) {
    this.#policy = policy;
    this.data = data;
    this.additions = [...data.approved, ...data.needed];
  }

  allows(path: string, isFolder: boolean): boolean {
    const { verdict, rule } = this.#policy.path(this.data.op, path, isFolder);
    if (verdict === "allow") return true;
    const opening = rule ? (verdict === "ask" ? this.data.approved : []) : this.additions;
    return opening.some((root) => isWithin(path, root));
  }

  isUniformBelow(folder: string): boolean {
    // A folder such as git's hooks is closed whole, or a new file could be put into it.
    const ruling = this.data.op === "write" ? this.#policy.path("write", folder, true) : undefined;
    if (ruling?.verdict === "deny" && ruling.rule?.builtIn) return true;
    if (!this.#policy.isUniformBelow(this.data.op, folder)) return false;
    return this.allows(folder, true) || !this.additions.some((root) => root !== folder && isWithin(root, folder));
  }

  keyWithin(root: string): string {
    const matters = (path: string): boolean =>
      isWithin(root, path) ||
      (isWithin(path, root) && this.#policy.path(this.data.op, path, false).verdict !== "allow");
    return JSON.stringify([this.data.op, this.data.approved.filter(matters), this.data.needed.filter(matters)]);
  }
}
