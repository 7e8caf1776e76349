import type { Stats } from "node:fs";
import { basename, dirname } from "node:path";
import { fileUnder } from "../model/lists.ts";
import type { PathOperation } from "../model/operation.ts";
import { isWithin } from "../model/paths.ts";
import { reachableEntry, visibleEntry } from "../os/entries.ts";
import { fileIdentity } from "../os/identity.ts";
import type { Located } from "../os/resolve.ts";
import { walkAsProgram } from "../os/walk.ts";
import type { Policy } from "../policy/policy.ts";
import { type Ruling, stricterOf } from "../policy/rule.ts";
import { rulingOnFile } from "../secrets/plain-files.ts";
import { LinkedBans } from "./linked-bans.ts";

/** Package managers and build tools routinely hard-link these from their stores. */
const STORES =
  /^\/(usr|bin|sbin|lib\w*|opt|nix)\/|\/(node_modules|site-packages|\.pnpm-store|\.pixi|\.git\/objects|target\/(debug|release))\//;
const MAX_SEARCHED = 200_000;
/** Reading a file's link count takes a system call, so past this many it is done only if a banned file has links. */
const MAX_INSPECTED = 20_000;

const isInStore = (folder: string): boolean => STORES.test(`${folder}/`);

/** The paths of the hard-linked files below a folder, by file identity. */
function linkedFilesIn(folder: string): Map<string, string[]> {
  const linked = new Map<string, string[]>();
  let searched = 0;
  walkAsProgram(folder, {}, ({ path, kind }) => {
    if (kind === "folder") return ["node_modules", ".git"].includes(basename(path)) ? "skip" : undefined;
    const stats = reachableEntry(path);
    if (stats && stats.nlink > 1) fileUnder(linked, fileIdentity(stats), path);
    return ++searched > MAX_SEARCHED ? "stop" : undefined;
  });
  return linked;
}

/** Finds the other hard links to the files that one call touches. Each folder is searched once. */
export class HardLinks {
  readonly #byFolder = new Map<string, Map<string, string[]>>();
  #linkedBans: LinkedBans | undefined;
  #inspected = 0;

  /** Whether to check the files in a folder of `tree` for hard links: only when the tree is read. */
  matterIn(policy: Policy, op: PathOperation, tree: string, folder: string): boolean {
    if (op !== "read" || isInStore(folder)) return false;
    if (this.#inspected < MAX_INSPECTED) return true;
    this.#linkedBans ??= new LinkedBans(policy, isInStore);
    return this.#linkedBans.existFor(tree);
  }

  /** As `judge`, for a file that a walk has met. */
  inspect(policy: Policy, op: PathOperation, tree: string, path: string, ruling: Ruling): Ruling {
    if (!this.matterIn(policy, op, tree, dirname(path))) return ruling;
    this.#inspected++;
    return this.judge(policy, op, { path, stats: visibleEntry(path) }, ruling);
  }

  /** A hard-linked file gets the strictest verdict of all its paths, and is not granted if one cannot be found. */
  judge(policy: Policy, op: PathOperation, { path, stats }: Located, ruling: Ruling): Ruling {
    if (!stats?.isFile() || stats.nlink < 2 || ruling.verdict === "deny") return ruling;
    if (op === "delete" || (op === "read" && STORES.test(path))) return ruling;
    const names = this.namesOf(path, stats, policy.project);
    const hidden = { verdict: policy.unnamed, note: "It is a hard link to a file elsewhere, which may be protected." };
    return names
      .map((name): Ruling => ({ ...rulingOnFile(policy, op, name, false), note: `It is a hard link to ${name}.` }))
      .reduce(stricterOf, names.length < stats.nlink ? stricterOf(ruling, hidden) : ruling);
  }

  /** The hard links to a file that can be found: in its folder, or else in the project. */
  namesOf(path: string, stats: Stats, project: string): readonly string[] {
    const near = this.#namesIn(dirname(path), stats);
    return near.length < stats.nlink && isWithin(path, project) ? this.#namesIn(project, stats) : near;
  }

  #namesIn(folder: string, file: Stats): readonly string[] {
    const linked = this.#byFolder.get(folder) ?? linkedFilesIn(folder);
    this.#byFolder.set(folder, linked);
    return linked.get(fileIdentity(file)) ?? [];
  }
}
