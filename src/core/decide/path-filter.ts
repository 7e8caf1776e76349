import { isWithin } from "../model/paths.ts";
import type { Policy } from "../policy/policy.ts";

/** Says which entries of a tree a command may access. */
export interface Filter {
  allows(path: string, isFolder: boolean): boolean;
  /** `allows` for the files of one folder, by name. It is much faster where there are many. */
  allowsFilesIn(folder: string): (name: string) => boolean;
  /** Whether everything below a folder gets the same answer as the folder. */
  isUniformBelow(folder: string): boolean;
  /** A cache key: equal for filters of one policy that give the same answers within `root`. */
  keyWithin(root: string): string;
}

/** The paths that one call adds to the policy. Plain data, so that the supervisor can build the same filter. */
export interface PathFilterData {
  readonly op: "read" | "write";
  /** Paths that a person approved. They override `ask` rules and `otherwise`, never a `deny` rule. */
  readonly approved: readonly string[];
  /** Paths that the command needs in order to run. They override only `otherwise`, never a rule. */
  readonly needed: readonly string[];
}

/** The paths that one command may read, or write: those that the policy allows, plus this call's additions. */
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
    // A yes for a folder does not answer the question of a built-in rule about something in it.
    const opens = (root: string): boolean =>
      !this.#policy.protects(this.data.op, path, isFolder) || this.#policy.protects(this.data.op, root, undefined);
    return opening.some((root) => isWithin(path, root) && opens(root));
  }

  allowsFilesIn(folder: string): (name: string) => boolean {
    const rulingOn = this.#policy.filesIn(this.data.op, folder);
    return (name) => rulingOn(name).verdict === "allow" || this.allows(`${folder}/${name}`, false);
  }

  isUniformBelow(folder: string): boolean {
    // A protected folder such as git's hooks is denied whole, or a new file could be created in it.
    const ruling = this.data.op === "write" ? this.#policy.path("write", folder, true) : undefined;
    if (ruling?.verdict === "deny" && ruling.rule?.builtIn) return true;
    if (!this.#policy.isUniformBelow(this.data.op, folder)) {
      // Asking costs time in each folder of a walk, and in the project the answer is nearly always no.
      if (isWithin(folder, this.#policy.project)) return false;
      const meets = (root: string): boolean => isWithin(root, folder) || isWithin(folder, root);
      return !this.#policy.mayAllowWithin(this.data.op, folder) && !this.additions.some(meets);
    }
    return this.allows(folder, true) || !this.additions.some((root) => root !== folder && isWithin(root, folder));
  }

  keyWithin(root: string): string {
    const matters = (path: string): boolean =>
      isWithin(root, path) ||
      (isWithin(path, root) && this.#policy.path(this.data.op, path, false).verdict !== "allow");
    return JSON.stringify([this.data.op, this.data.approved.filter(matters), this.data.needed.filter(matters)]);
  }
}
