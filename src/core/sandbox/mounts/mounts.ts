import { dirname } from "node:path";
import { LimitError } from "../../model/errors.ts";
import { isWithin, isWithinAny } from "../../model/paths.ts";
import type { TreePlan } from "./plan.ts";

/** A mount that hides an entry. Without a source it is `/dev/null`. */
export interface Mask {
  readonly path: string;
  readonly source: string | undefined;
}

/** A bind-mounted tree, with a further mount on each entry that is hidden or must not change. */
export interface BoundTree {
  readonly root: string;
  /** Whether the mount itself is writable. Under a supervisor none is. */
  readonly writable: boolean;
  /** An overlay of the tree, which is mounted in its place and keeps changes to itself. */
  readonly layer?: string;
  readonly hidden: readonly Mask[];
  readonly frozen: readonly string[];
}

/** A bind mount of one of Ambit's own files or folders, such as the private temp folder. */
export interface BindMount {
  readonly source: string;
  readonly at: string;
  readonly writable: boolean;
}

export interface MountSpec {
  readonly bound: readonly BoundTree[];
  readonly fixtures: readonly BindMount[];
  readonly links: TreePlan["links"];
  readonly home: string;
  readonly cwd: string;
}

export interface Mount {
  readonly at: string;
  /** Set for a bind mount. */
  readonly source?: string;
  readonly options: readonly string[];
}

/** bubblewrap accepts 9,000 arguments, and its time grows with the square of the mounts. */
const MOST_MOUNTS = 1500;
/** Entries of `/proc` that control the host's kernel. Root owns them even without capabilities. */
const KERNEL_CONTROLS = ["sys", "sysrq-trigger", "irq", "bus", "fs", "acpi", "scsi"].map((name) => `/proc/${name}`);

/** The mounts of a view, in the order in which they must be made. */
export function mountsOf(view: MountSpec): Mount[] {
  const trees = view.bound.map(({ root }) => root);
  const mounts = [
    ...view.fixtures.map(({ source, at, writable }) => bind(source, at, writable)),
    // One of Ambit's own files hides what lies under it as well as a mask does.
    ...view.bound
      .flatMap(boundMounts)
      .filter(({ at }) => trees.includes(at) || !view.fixtures.some((own) => own.at === at)),
    ...view.links.map(({ path, target }) => ({ at: path, options: ["--symlink", target, path] })),
    ...(needsBareHome(view) ? [{ at: view.home, options: ["--tmpfs", view.home] }] : []),
    ...(isWithinAny(view.cwd, trees) ? [] : [{ at: view.cwd, options: ["--dir", view.cwd] }]),
  ];
  if (mounts.length > MOST_MOUNTS) {
    throw new LimitError(
      `The sandbox would need ${mounts.length} mounts for this command, and has room for ${MOST_MOUNTS}. Let the policy's rules name folders in place of many single files.`,
    );
  }
  return mounts.sort((a, b) => a.at.length - b.at.length);
}

/** bubblewrap's options for a view. Paths under no mount are empty and read-only, so a stray write fails visibly. */
export function viewOptions(view: MountSpec, mounts: readonly Mount[], asRoot: boolean): string[] {
  return [
    ...["--proc", "/proc", "--dev", "/dev"],
    ...(asRoot ? KERNEL_CONTROLS.flatMap((path) => ["--ro-bind-try", path, path]) : []),
    ...mounts.flatMap(({ options }) => options),
    ...(needsBareHome(view) ? ["--remount-ro", view.home] : []),
    ...["--remount-ro", "/", "--chdir", view.cwd],
  ];
}

/** The home folder must exist, and must not be writable just because it lies in the temp folder. */
function needsBareHome({ home, bound, fixtures }: MountSpec): boolean {
  const trees = bound.map(({ root }) => root);
  return home !== "/" && !isWithinAny(home, trees) && !fixtures.some(({ at }) => at === home);
}

function bind(source: string, at: string, writable: boolean): Mount {
  return { at, source, options: [writable ? "--bind" : "--ro-bind", source, at] };
}

function boundMounts({ root, writable, layer, hidden, frozen }: BoundTree): Mount[] {
  // A mount point cannot be renamed. Any other folder could be, which would carry an entry out from under its rule.
  const pinned = new Set<string>();
  for (const path of writable ? [...hidden.map((entry) => entry.path), ...frozen] : []) {
    for (let above = dirname(path); above !== root && isWithin(above, root); above = dirname(above)) pinned.add(above);
  }
  return [
    bind(layer ?? root, root, writable || layer !== undefined),
    ...[...pinned].filter((folder) => !isWithinAny(folder, frozen)).map((folder) => bind(folder, folder, true)),
    ...frozen.map((path) => bind(path, path, false)),
    ...hidden.map(({ path, source }) =>
      source
        ? bind(source, path, false)
        : { at: path, source: "/dev/null", options: ["--dev-bind", "/dev/null", path] },
    ),
  ];
}
