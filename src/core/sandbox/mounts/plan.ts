import { dirname } from "node:path";
import type { PathFilter } from "../../decide/path-filter.ts";
import type { PathOperation } from "../../model/operation.ts";
import { isWithin, isWithinAny, outermost, startingFrom } from "../../model/paths.ts";
import type { Disk } from "../../os/host-disk.ts";
import { literalRoot } from "../../policy/glob.ts";
import type { Policy } from "../../policy/policy.ts";

/** The paths that one call adds to the policy. All are real paths. */
export interface Needs {
  /** Each change is judged before it is made, so a tree may be wider than the rules. */
  readonly isSupervised: boolean;
  /** The paths that a person approved changing. */
  readonly writable: readonly string[];
  /** The temp paths that the command names. */
  readonly named: readonly string[];
  /** The paths that the command deletes or moves, which therefore cannot be mount points. */
  readonly removed: readonly string[];
  readonly tempFolders: readonly string[];
}

/** A file or folder of the host that is mounted at the same path in the sandbox. */
export interface Tree {
  readonly root: string;
  readonly isFolder: boolean;
  readonly writable: boolean;
}

/** A writable entry in a folder that must stay hidden. A private folder replaces that parent. */
export interface NamedEntry {
  readonly path: string;
  /** The nearest folder above it that exists. */
  readonly folder: string;
  /** It lies in the private temp folder, which is there anyway. */
  readonly inTemp: boolean;
}

export interface TreePlan {
  readonly trees: readonly Tree[];
  /** The roots of the trees in which all may be read. Planned here, because the plan is kept for later commands. */
  readonly open: readonly string[];
  readonly byName: readonly NamedEntry[];
  /** Symlinks by which rules name a tree. */
  readonly links: readonly { readonly path: string; readonly target: string }[];
}

/** Each sandbox gets its own instance of these. */
const REPLACED = ["/proc", "/dev", "/run/ambit"];

/** Whether a path belongs to the temp folders, and not to a project or home folder that lies in one. */
export function isTemp(path: string, policy: Policy, tempFolders: readonly string[]): boolean {
  const own = [policy.project, policy.home].filter((folder) => !isWithinAny(folder, REPLACED) && folder !== "/");
  return isWithinAny(path, tempFolders) && !isWithinAny(path, own);
}

/** Chooses which of the host's trees are mounted. Unreadable entries inside a tree are masked later. */
export function planView(policy: Policy, reading: PathFilter, needs: Needs, disk: Disk): TreePlan {
  const links = new Map<string, string>();
  const resolved = (paths: readonly string[]): string[] =>
    [...new Set(paths)]
      .flatMap((path) => (path === "/" ? topLevel(disk) : path))
      .filter((path) => !isWithinAny(path, REPLACED))
      .map((path) => {
        const real = disk.realPath(path);
        if (real !== path && disk.kindOf(real)) links.set(path, real);
        return real;
      })
      .filter((path) => path !== "/" && !isWithinAny(path, REPLACED))
      .filter((path) => path === policy.project || !needs.tempFolders.includes(path));
  const mayChange = (op: PathOperation, path: string): boolean => {
    const isFolder = disk.kindOf(path) !== "file";
    return policy.path(op, path, isFolder).verdict === "allow" || (isFolder && !policy.isUniformBelow(op, path));
  };
  // Otherwise the private temp folder would hide them when a rule grants a folder above them.
  const ownInTemp = [policy.project, policy.home].filter((folder) => isWithinAny(folder, needs.tempFolders));
  const ruleRoots = (op: PathOperation): string[] => [
    ...policy.grants(op).flatMap((rule) => rule.patterns.map(literalRoot)),
    ...ownInTemp.filter((folder) => policy.path(op, folder, true).verdict === "allow"),
  ];

  const seen = resolved([...ruleRoots("read"), ...reading.additions, ...needs.named].filter(disk.exists)).filter(
    (path) => {
      const kind = disk.kindOf(path);
      if (kind !== "folder") return kind && reading.allows(path, false);
      return disk.canList(path) && (reading.allows(path, true) || !reading.isUniformBelow(path));
    },
  );

  const changed = [
    ...(needs.isSupervised ? (["write", "delete"] as const) : (["write"] as const)).flatMap((op) =>
      resolved(ruleRoots(op)).filter((path) => mayChange(op, path)),
    ),
    ...resolved(needs.named).filter((path) => mayChange("write", path)),
    ...needs.writable.filter((path) => path !== "/" && !isWithinAny(path, REPLACED)),
  ];

  const placed = [...new Set(changed)].map((path) => place(path, seen, policy, needs, disk));
  const folders = outermost(placed.filter((each) => typeof each === "string"));
  const single = placed.filter((each) => typeof each === "object");
  const singlePaths = outermost(single.map(({ path }) => path)).filter((path) => !isWithinAny(path, folders));
  const writable = outermost([...folders, ...singlePaths.filter((path) => disk.kindOf(path))]);
  const readable = outermost(seen).filter((root) => !isWithinAny(root, writable));
  // The private temp folder hides that part of a tree above it, so paths inside it need their own mounts.
  const inTemp = outermost(seen.filter((path) => isWithinAny(path, needs.tempFolders))).filter(
    (root) => !readable.includes(root) && !isWithinAny(root, writable),
  );

  const roots = [...readable, ...inTemp, ...writable];
  return {
    trees: roots.map((root) => ({ root, isFolder: disk.kindOf(root) === "folder", writable: writable.includes(root) })),
    open: roots.filter((root) => reading.isUniformBelow(root) && reading.allows(root, true)),
    byName: single.filter(({ path }) => singlePaths.includes(path)),
    links: outermost([...links.keys()])
      .map((path) => ({ path, target: links.get(path) as string }))
      .filter(({ path, target }) => !isWithinAny(path, roots) && isWithinAny(target, roots)),
  };
}

/** The root of the writable tree that lets `path` be changed, or the entry itself where no tree can. */
function place(
  path: string,
  seen: readonly string[],
  policy: Policy,
  needs: Needs,
  disk: Disk,
): string | NamedEntry | undefined {
  // A mount inside the project would make renames across it fail.
  if (needs.isSupervised && isWithin(path, policy.project) && isWithinAny(policy.project, seen)) return policy.project;
  const kind = disk.kindOf(path);
  if (kind === "folder" && (path === policy.project || !needs.removed.includes(path))) return path;

  let folder = dirname(path);
  while (!disk.kindOf(folder)) folder = dirname(folder);
  const inTemp = isTemp(path, policy, needs.tempFolders);
  const covering = inTemp ? seen.filter((root) => isWithinAny(root, needs.tempFolders)) : seen;
  if (!isWithinAny(folder, covering)) return folder === "/" ? undefined : { path, folder, inTemp };
  if (needs.isSupervised) return folder;
  return kind && path;
}

/** `/run` holds the host's sockets, and is seen only where a rule names something in it. */
function topLevel(disk: Disk): string[] {
  return disk.namesIn("/").flatMap((name) => (name === "run" ? [] : startingFrom("/", name)));
}
