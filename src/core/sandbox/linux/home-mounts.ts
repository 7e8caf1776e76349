import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { isWithin, isWithinAny } from "../../model/paths.ts";
import { entryAt } from "../../os/entries.ts";
import { HOST_DISK } from "../../os/host-disk.ts";
import { withPinnedFolderUnchecked } from "../../os/pinned.ts";
import { privateFolder } from "../../os/places.ts";
import { secureFileKey } from "../../state/file-key.ts";
import { clearWayUnchecked } from "../mounts/clear-way.ts";
import { blockedStores, cachePlace, isInTheWay } from "../mounts/home.ts";
import type { BindMount, BoundTree } from "../mounts/mounts.ts";
import type { Store } from "../mounts/stores.ts";
import type { View } from "../mounts/trees.ts";
import type { MappedFolder } from "../start-script.ts";
import { holdsFile, isReplaced, type Layer } from "./layers.ts";

export interface HomeMounts {
  readonly bound: readonly BoundTree[];
  readonly fixtures: readonly BindMount[];
  /** Where `blocked` stores are moved to. */
  readonly cache: MappedFolder;
  readonly blocked: readonly Store[];
}

export interface HomeParts {
  readonly home: string;
  /** The folder that holds the project's private home. */
  readonly own: string;
  /** The folder that holds the one that this command gets: `own`, or one that ends with the command. */
  readonly holder: string;
  readonly sessionFolder: string;
  readonly layers: ReadonlyMap<string, Layer>;
  /** The session's private folders. One may stand in for the home folder, so that an approved entry can be made there. */
  readonly taken: readonly string[];
  /** The file with the user's authorities and the proxy's, where the proxy may open TLS. */
  readonly bundle: string | undefined;
}

/** Puts a command's home folder together: a private one, the user's stores under their layers, and their settings. */
export function homeMounts(
  view: View,
  { home, own, holder, sessionFolder, layers, taken, bundle }: HomeParts,
): HomeMounts {
  const bound = view.bound.flatMap((tree) => {
    const layer = layers.get(tree.root);
    if (layer) return underLayer(tree, layer, view.home.programs);
    return view.home.layered.includes(tree.root) && isInTheWay(tree.root, view.home) ? [] : tree;
  });
  const roots = bound.map(({ root }) => root);
  const cache = {
    real: join(own, "cache"),
    seenAs: cachePlace(home, [...roots, ...view.byName.map(({ path }) => path)]),
  };
  const folders =
    view.home.isPrivate && !taken.includes(home)
      ? [{ source: furnished(privateFolder(holder, "home")), at: home, writable: true }]
      : [];
  const fixtures = [...folders, { source: privateFolder(cache.real), at: cache.seenAs, writable: true }];
  const writable = [
    ...fixtures.map(({ at }) => at),
    ...view.trees.flatMap((tree) => (tree.writable || layers.has(tree.root) ? tree.root : [])),
  ];
  const settings = view.home.settings.flatMap(({ path, text: scrubbed, authorities }) => {
    // A tool such as Yarn prefers the authorities in its settings to those in any variable.
    const text = authorities.reduce((rest, file) => rest.replaceAll(file, bundle ?? file), scrubbed);
    // A mount would follow a link that the sandbox shows.
    const at = isWithinAny(path, roots) ? HOST_DISK.realPath(path) : path;
    const source = join(sessionFolder, `settings-${secureFileKey(text)}`);
    if (!existsSync(source)) writeFileSync(source, text || "\n", { mode: 0o600 });
    const isCovered = bound.some(({ hidden }) => hidden.some((mask) => mask.path !== at && isWithin(at, mask.path)));
    const layer = [...layers].find(([root]) => isWithin(at, root));
    return isCovered || (layer && isReplaced(layer[1], at.slice(layer[0].length)))
      ? []
      : { source, at, writable: false };
  });
  return { bound, fixtures: [...fixtures, ...settings], cache, blocked: blockedStores(view.home, roots, writable) };
}

/** Programs expect the usual folders to be there. */
function furnished(privateHome: string): string {
  for (const folder of ["/.config", "/.local/share", "/.local/state"]) {
    if (entryAt(privateHome + folder)?.isDirectory()) continue;
    clearWayUnchecked(privateHome, folder);
    withPinnedFolderUnchecked(privateHome + folder, () => {}, { create: true });
  }
  return privateHome;
}

function underLayer(tree: BoundTree, layer: Layer, programs: readonly string[]): BoundTree {
  const isUsers = (path: string): boolean => !isReplaced(layer, path.slice(tree.root.length));
  // A file may have been copied into the layer before it was banned.
  const isCopy = (path: string): boolean =>
    holdsFile(layer, path.slice(tree.root.length)) && HOST_DISK.kindOf(path) === "file";
  const inside = programs.filter((folder) => folder !== tree.root && isWithin(folder, tree.root));
  return {
    ...tree,
    layer: layer.merged,
    hidden: tree.hidden.filter(({ path }) => isUsers(path) || isCopy(path)),
    frozen: inside.filter((folder) => HOST_DISK.realPath(folder) === folder && existsSync(folder) && isUsers(folder)),
  };
}
