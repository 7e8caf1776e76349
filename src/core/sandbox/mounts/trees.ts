import { existsSync, readlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Filter } from "../../decide/path-filter.ts";
import { readGitBytes } from "../../git/git.ts";
import { isAtOrBelow, isWithin, isWithinAny, outermost } from "../../model/paths.ts";
import { entryAt, namesIn, pathsIn } from "../../os/entries.ts";
import { boundSockets, HOST_DISK } from "../../os/host-disk.ts";
import { birthIdentity, fileIdentity } from "../../os/identity.ts";
import { folderHolding } from "../../os/places.ts";
import { bannedBehindLinks } from "../../secrets/behind-links.ts";
import { DotenvFiles } from "../../secrets/dotenv/files.ts";
import { isWithoutSecret } from "../../secrets/plain-files.ts";
import { secureFileKey } from "../../state/file-key.ts";
import type { TrackedSecret } from "../../supervisor/protocol.ts";
import { PolicyKeys } from "../scratch.ts";
import type { Workload } from "../workload.ts";
import { GitMasker, type GitMasks } from "./git-masks.ts";
import { LinkedSecrets } from "./linked-secrets.ts";
import type { MountPlan } from "./mount-plan.ts";
import type { BoundTree, Mask } from "./mounts.ts";
import type { Tree } from "./plan.ts";
import type { TreeIndexes } from "./tree-index.ts";

/** A command's view of the file system: its mounts and masks. */
export interface View extends MountPlan {
  readonly bound: readonly BoundTree[];
  /** The hidden files in the trees that people work in. */
  readonly maskedFiles: readonly string[];
  readonly trackedSecrets: readonly TrackedSecret[];
  /** Hard links to hidden files, and the real paths of those behind a link, under names that the policy allows. */
  readonly linkedSecrets: readonly string[];
  /** Whether a banned dotenv file shows its plain settings. A mere search passes over it. */
  readonly showsDotenv: boolean;
  /** Protected entries that have appeared since the view was made, where no supervisor prevents that. */
  newlyProtected(): Promise<string[]>;
  /** For a command with `isApart`: whether an unreadable entry has appeared unmasked since the view was made. */
  showsSecret(): Promise<boolean>;
}

/** Finds what to mask in each tree that a command sees. */
export class Masker {
  readonly #indexes: TreeIndexes;
  readonly #folder: string;
  readonly #keys = new PolicyKeys();
  readonly #git = new GitMasker();
  readonly #links = new LinkedSecrets();

  /** `folder` holds the mask files, and an empty folder called `empty`. */
  constructor(indexes: TreeIndexes, folder: string) {
    this.#indexes = indexes;
    this.#folder = folder;
  }

  /** `ownSockets` are those that the session made, by identity. */
  async viewOf(workload: Workload, mountPlan: MountPlan, ownSockets: ReadonlySet<string>): Promise<View> {
    await this.#indexes.catchUp();
    const { plan, gate, permit } = workload;
    const { policy, stateFolder } = gate;
    const sockets = boundSockets(mountPlan.trees.map(({ root }) => root));
    const hiddenIn = (tree: Tree): string[] => {
      const inner = innerMounts(tree.root, mountPlan);
      const banned = mountPlan.open.includes(tree.root)
        ? []
        : this.#refused(workload, mountPlan, tree, mountPlan.reading);
      const refused = banned.filter((path) => !isWithoutSecret(policy, path, stateFolder));
      const all = outermost([
        ...refused,
        ...sockets.filter((path) => isWithin(path, tree.root) && path !== tree.root && !isWithinAny(path, inner)),
      ]);
      return all.filter((path) => needsMask(path, tree, mountPlan, ownSockets));
    };
    const behindLinks = bannedBehindLinks(policy.project, stateFolder)
      .filter(
        ({ path, real }) => !mountPlan.reading.allows(path, false) && !isWithoutSecret(policy, path, stateFolder, real),
      )
      .map(({ real }) => real);
    const found = mountPlan.trees.map((tree) => {
      const named = hiddenIn(tree);
      const linked = this.#links
        .namesOf(named, policy.project)
        .concat(behindLinks)
        .filter((path) => isWithin(path, tree.root) && mountPlan.reading.allows(path, false));
      return { tree, hidden: outermost([...named, ...linked]), linked };
    });
    const showsDotenv =
      plan.hasUnreadCode || !permit.analysis.effects.some((effect) => effect.op === "read" && effect.reach === "tree");
    const dotenv = DotenvFiles.of(policy, stateFolder);
    const shown = new Map(
      found.flatMap(({ hidden }) =>
        hidden.flatMap((path) => {
          const content = dotenv.shown(path)?.content;
          return content ? [[path, showsDotenv ? content : ""] as const] : [];
        }),
      ),
    );
    const worked = found.flatMap(({ tree, hidden }) =>
      tree.writable || isWithin(policy.project, tree.root) ? hidden : [],
    );
    // In snapshot mode a mask can show the committed content, but not to unanalysed code. macOS can only hide a file.
    const showsCommitted =
      plan.mode === "snapshot" && plan.git.runs && !plan.hasUnreadCode && process.platform !== "darwin";
    const mayRunGit = showsCommitted || (plan.mode === "supervised" && (plan.git.runs || plan.hasUnreadCode));
    const loaded = plan.hasUnreadCode && process.platform !== "darwin" ? worked.filter((path) => shown.has(path)) : [];
    const git = mayRunGit
      ? this.#git.masksFor(worked, mountPlan.reading)
      : this.#git.ignoring(loaded, mountPlan.reading);
    const unguarded = new Set(plan.git.runs || plan.hasUnreadCode ? worked : []);
    for (const path of git.ignored) unguarded.delete(path);
    // A supervisor keeps git from reading a dotenv file. Without one, only a missing repository does.
    for (const path of shown.keys()) {
      if (plan.mode === "supervised" || (!plan.git.runs && !folderHolding(".git", dirname(path))))
        unguarded.delete(path);
    }

    const frozenIn = (tree: Tree): string[] =>
      tree.writable && plan.mode === "snapshot" ? this.#frozenIn(workload, mountPlan, tree) : [];
    const reached = [...plan.deletes, ...git.tracked.map(({ path }) => path)];
    const bound = found.map(({ tree, hidden }): BoundTree => {
      const masked = new Set(hidden);
      const standIns = git.excludeFiles
        .filter(([path]) => isWithin(path, tree.root))
        .map(([path, text]) => ({ path, source: this.#fileWith(text) }));
      return {
        root: tree.root,
        writable: tree.writable && plan.mode === "snapshot",
        hidden: [
          ...hidden
            .flatMap((path) => openedUp(path, reached))
            .map((path) => this.#maskOf(path, git, isAtOrBelow(path, unguarded), showsCommitted, shown.get(path))),
          ...standIns,
        ],
        frozen: frozenIn(tree).filter((path) => HOST_DISK.kindOf(path) && !isAtOrBelow(path, masked)),
      };
    });

    const protectedNow = (): string[] => mountPlan.trees.flatMap(frozenIn);
    const protectedBefore = new Set(protectedNow().map(withLinkText));
    // The kernel detaches a mask's mount when the file under it is replaced.
    const secretsNow = (): string[] =>
      mountPlan.trees.flatMap((tree) => hiddenIn(tree)).map((path) => `${path}\0${birthIdentity(entryAt(path))}`);
    const secretsBefore = new Set(workload.isApart ? secretsNow() : []);
    return {
      ...mountPlan,
      bound,
      maskedFiles: [
        ...new Set([...worked.filter((path) => entryAt(path)?.isFile()), ...shown.keys()]),
        ...git.tracked.map(({ path }) => path),
      ],
      trackedSecrets: git.tracked,
      linkedSecrets: found.flatMap(({ linked }) => linked),
      showsDotenv,
      newlyProtected: () =>
        this.#indexes.catchUp().then(() => protectedNow().filter((path) => !protectedBefore.has(withLinkText(path)))),
      showsSecret: () => this.#indexes.catchUp().then(() => secretsNow().some((secret) => !secretsBefore.has(secret))),
    };
  }

  /** Where git was not told to ignore a file, its mask is a device. Git refuses to add that. */
  #maskOf(
    path: string,
    git: GitMasks,
    mayBeAdded: boolean,
    showsCommitted: boolean,
    shown: Buffer | string = "",
  ): Mask {
    if (entryAt(path)?.isDirectory()) return { path, source: join(this.#folder, "empty") };
    const tracked = git.tracked.find((file) => file.path === path);
    if (!tracked) return { path, source: mayBeAdded ? undefined : this.#fileWith(shown) };
    const { worktree, blob, size, isExecutable } = tracked;
    const content = showsCommitted ? readGitBytes(worktree, ["cat-file", "blob", blob]) : "\n".repeat(size);
    return { path, source: content === undefined ? undefined : this.#fileWith(content, isExecutable ? 0o755 : 0o644) };
  }

  #fileWith(text: string | Buffer, mode = 0o644): string {
    const file = join(this.#folder, `mask-${mode}-${text && secureFileKey(text.toString("latin1"))}`);
    if (!existsSync(file)) writeFileSync(file, text, { mode });
    return file;
  }

  /** A mount guards only existing paths, so for a lingering command whole settings folders are read-only. */
  #frozenIn(workload: Workload, mountPlan: MountPlan, tree: Tree): string[] {
    const { policy } = workload.gate;
    // No file may take such a folder's place.
    const holdsSettings = (path: string): boolean =>
      !path.endsWith("/.git") &&
      policy.path("write", path, false).rule?.builtIn === true &&
      HOST_DISK.kindOf(path) === "folder";
    const settings = workload.plan.lingers && !workload.isApart ? pathsIn(policy.project).filter(holdsSettings) : [];
    const refused = this.#refused(workload, mountPlan, tree, mountPlan.writing).filter(
      (path) => !mountPlan.writing.allows(path, HOST_DISK.kindOf(path) === "folder"),
    );
    return outermost([...refused, ...settings.filter((path) => isWithin(path, tree.root))]);
  }

  #refused({ gate }: Workload, mountPlan: MountPlan, { root, isFolder }: Tree, filter: Filter): string[] {
    return isFolder
      ? this.#indexes.refused(this.#keys.of(gate.policy), root, filter, innerMounts(root, mountPlan))
      : [];
  }
}

/** A read-only mount stops neither a connection to a socket nor a write to a FIFO, so the host's are masked too. */
function needsMask(path: string, tree: Tree, { reading }: MountPlan, ownSockets: ReadonlySet<string>): boolean {
  const stats = entryAt(path);
  // A symlink's target has its own mask, and a mount would follow the symlink.
  if (!stats || stats.isSymbolicLink()) return false;
  if (stats.isSocket()) return !ownSockets.has(fileIdentity(stats));
  return !stats.isFIFO() || !tree.writable || !reading.allows(path, false);
}

/** A hidden folder is masked entry by entry where the command must reach something in it: to delete it, or for git. */
function openedUp(path: string, reached: readonly string[]): string[] {
  const stats = entryAt(path);
  if (!stats?.isDirectory() || !reached.some((each) => isWithin(each, path) || isWithin(path, each)))
    return stats?.isSymbolicLink() ? [] : [path];
  return HOST_DISK.canList(path) ? namesIn(path).flatMap((name) => openedUp(`${path}/${name}`, reached)) : [path];
}

/** The paths inside a tree that have mounts of their own. */
function innerMounts(root: string, { trees, tempFolders }: MountPlan): string[] {
  return [...trees.map((tree) => tree.root), ...tempFolders].filter((inner) => inner !== root && isWithin(inner, root));
}

/** A symlink cannot be mounted on, so one whose target has changed counts as new. */
function withLinkText(path: string): string {
  return `${path}\0${entryAt(path)?.isSymbolicLink() ? readlinkSync(path) : ""}`;
}
