import { readlinkSync } from "node:fs";
import { isWithin } from "../../model/paths.ts";
import { entryAt, pathsIn } from "../../system/entries.ts";
import type { Job } from "../job.ts";
import { PolicyKeys } from "../scratch.ts";
import { doomedBy, withBlanks } from "./blanks.ts";
import { markInPlace, sweepMarks } from "./git-marks.ts";
import { boundSockets, HOST_DISK, isOnLocalDisk, mountPoints } from "./host-disk.ts";
import type { BoundTree, OverlaidTree } from "./mounts.ts";
import type { MaskedTree, Overlays } from "./overlays.ts";
import { isAtOrBelow, isWithinAny, outermost } from "./paths.ts";
import type { Tree } from "./plan.ts";
import type { Filter } from "./sight.ts";
import type { Survey } from "./survey.ts";
import type { TreeIndexes } from "./tree-index.ts";

/** Programs start faster from them without an overlay, and nobody keeps a socket there. */
const PLAIN_FOLDERS = ["/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/nix/store", "/sys", "/snap"];

export interface OpenTrees {
  readonly overlaid: readonly OverlaidTree[];
  readonly bound: readonly BoundTree[];
  /** What is masked in the writable trees. */
  readonly hidden: readonly string[];
  /** The roots of the read-only overlays. */
  readonly masked: readonly string[];
  /** The entries that must not be written and have appeared since the trees were opened. */
  newlyProtected(): Promise<string[]>;
  /** For a job that is apart: whether an entry that must not be read has come into view since then. */
  showsSecret(): Promise<boolean>;
  /** Takes the sandbox's own marks out of git's indexes. Only the first call acts. */
  close(): void;
}

/** Finds what to mask in each tree of a view, and chooses between an overlay and a plain mount. */
export class TreeOpener {
  readonly #indexes: TreeIndexes;
  readonly #overlays: Overlays;
  readonly #keys = new PolicyKeys();

  constructor(indexes: TreeIndexes, overlays: Overlays) {
    this.#indexes = indexes;
    this.#overlays = overlays;
  }

  /** `hasOverlays` is false on a machine that cannot mount one. */
  async open(job: Job, view: Survey, hasOverlays: boolean): Promise<OpenTrees> {
    sweepMarks(job.gate.stateFolder);
    const canOverlay = hasOverlays ? overlayTest() : () => false;
    const writable = view.trees.filter((tree) => tree.writable);
    const direct = writable.filter((tree) => !job.staged || !canOverlay(tree));
    const staged = rootsOf(writable.filter((tree) => !direct.includes(tree)));
    const layers = await job.openTrees({ staged, direct: rootsOf(direct) });

    await this.#indexes.catchUp();
    const doomed = doomedBy(job.permit);
    const all = view.trees.map((tree) => ({
      ...tree,
      ...withBlanks(this.#refused(job, view, tree, view.reading), staged.includes(tree.root) ? doomed : []),
    }));
    const chosen = all.filter((tree) =>
      tree.writable ? staged.includes(tree.root) : canOverlay(tree) && gainsByOverlay(tree, job),
    );
    const settings = settingsFolders(job);
    const frozenIn = (tree: Tree): string[] =>
      tree.writable
        ? outermost([
            ...this.#refused(job, view, tree, view.writing),
            ...settings.filter((path) => isWithin(path, tree.root)),
          ])
        : [];
    const sockets = boundSockets();
    const plain = all.filter((tree) => !chosen.includes(tree));
    const bound = plain.map((tree) => boundTree(tree, frozenIn(tree), sockets, view));
    const protectedBefore = new Set(direct.flatMap(frozenIn).map(identityOf));
    // A mask that is a mount comes off when its file is replaced.
    const secrets = (): string[] =>
      all.flatMap((tree) =>
        this.#refused(job, view, tree, view.reading).map((path) => (plain.includes(tree) ? versionOf(path) : path)),
      );
    const secretsBefore = new Set(job.isApart ? secrets() : []);

    const overlays = this.#overlays.open({
      chosen,
      all,
      layers,
      project: job.gate.policy.project,
      reading: view.reading,
    });
    const unmark = markInPlace(endsAndUsesGit(job) ? hiddenIn(plain) : [], job.gate.stateFolder);
    return {
      overlaid: overlays.trees,
      bound,
      hidden: hiddenIn(all),
      masked: rootsOf(chosen.filter((tree) => !tree.writable)),
      newlyProtected: async () => {
        if (direct.length > 0) await this.#indexes.catchUp();
        return direct.flatMap(frozenIn).filter((path) => !protectedBefore.has(identityOf(path)));
      },
      showsSecret: async () => {
        await this.#indexes.catchUp();
        return secrets().some((secret) => !secretsBefore.has(secret));
      },
      close() {
        unmark();
        overlays.close();
      },
    };
  }

  #refused({ gate }: Job, view: Survey, { root, isFolder, isPlain }: Tree, filter: Filter): string[] {
    if (!isFolder) return [];
    const inner = innerMounts(root, view);
    // A plain project keeps its usual index although `.git` is mounted apart: a second would mean a second walk.
    const refused = this.#indexes.refused(this.#keys.of(gate.policy), root, filter, isPlain ? [] : inner);
    return refused.filter((path) => !isWithinAny(path, inner));
  }
}

const rootsOf = (trees: readonly Tree[]): string[] => trees.map(({ root }) => root);
const hiddenIn = (trees: readonly MaskedTree[]): string[] =>
  trees.flatMap(({ writable, hidden }) => (writable ? hidden : []));

/** The kernel refuses an overlay that would uncover what a mount hides. */
function overlayTest(): (tree: Tree) => boolean {
  const mounted = mountPoints();
  return ({ root, isFolder, isPlain }) =>
    isFolder && !isPlain && !mounted.some((point) => point !== root && isWithin(point, root));
}

/**
 * On a read-only tree an overlay keeps masks in place, and leads to no socket or pipe of the host. But it goes on
 * showing a file that was replaced, so a server that is apart gets one only for masks, and only if it can be renewed.
 */
function gainsByOverlay({ root, hidden }: MaskedTree, { isApart, remountable }: Job): boolean {
  const hasMasks = hidden.length > 0;
  const gains = isApart ? remountable === true && hasMasks : hasMasks || !isWithinAny(root, PLAIN_FOLDERS);
  return gains && isOnLocalDisk(root);
}

/**
 * The project's folders in which agents and editors keep settings. A mount can guard only what exists, so a command
 * that may outlive every look at its work gets them read-only as a whole.
 */
function settingsFolders({ gate: { policy }, lingers, isApart }: Job): string[] {
  if (!lingers || isApart) return [];
  // No file may take such a folder's place.
  const holdsSettings = (path: string): boolean => policy.path("write", path, false).rule?.builtIn === true;
  return pathsIn(policy.project).filter(
    (path) => !path.endsWith("/.git") && holdsSettings(path) && HOST_DISK.kindOf(path) === "folder",
  );
}

function endsAndUsesGit({ lingers, permit }: Job): boolean {
  return !lingers && permit.decision.effects.some(({ op, target }) => op === "spawn" && target.startsWith("git "));
}

function boundTree(tree: MaskedTree, frozen: readonly string[], sockets: readonly string[], view: Survey): BoundTree {
  const covered = [...tree.hidden, ...innerMounts(tree.root, view)];
  const ownSockets = sockets.filter((path) => isWithin(path, tree.root) && !isWithinAny(path, covered));
  // A link needs no mask, since what it leads to has its own, and a mount would follow it.
  const hidden = [...tree.hidden.filter((path) => entryAt(path)?.isSymbolicLink() === false), ...ownSockets];
  const hiddenAlready = new Set(tree.hidden);
  return {
    ...tree,
    hidden: hidden.map((path) => ({ path, isFolder: HOST_DISK.kindOf(path) === "folder" })),
    frozen: frozen.filter((path) => HOST_DISK.kindOf(path) && !isAtOrBelow(path, hiddenAlready)),
  };
}

/** What covers parts of a tree with a mount of its own. */
function innerMounts(root: string, { trees, tempFolders }: Survey): string[] {
  return [...rootsOf(trees), ...tempFolders].filter((inner) => inner !== root && isWithin(inner, root));
}

/** No mount can hold a link, so one that leads somewhere else counts as new. */
function identityOf(path: string): string {
  return `${path}\0${entryAt(path)?.isSymbolicLink() ? readlinkSync(path) : ""}`;
}

function versionOf(path: string): string {
  const stats = entryAt(path);
  return `${path}\0${stats?.ino} ${stats?.birthtimeMs}`;
}
