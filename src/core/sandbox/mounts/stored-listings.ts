import { join } from "node:path";
import { unlessThrown } from "../../model/errors.ts";
import { pathsIn, reachableEntry, reachableTarget, removeTreeUnchecked } from "../../os/entries.ts";
import { isOnDeviceOf, stateAcrossRestarts } from "../../os/identity.ts";
import { INSTALL_FOLDER } from "../../os/places.ts";
import { bootId } from "../../os/processes.ts";
import { secureFileKey } from "../../state/file-key.ts";
import { readStored, writeStored } from "../../state/json-file.ts";
import { TREE_LISTINGS } from "../../state/layout.ts";

const MOST_FILES = 32;

/** What a walk found in one folder. It holds for as long as the folder has this stamp. */
export interface Listing {
  readonly stamp: string | undefined;
  readonly refused: readonly string[];
  /** Those that must be listed in turn. */
  readonly folders: readonly string[];
}

/** A listing with names in place of paths. */
type Row = readonly [stamp: string | null, refused: readonly string[], folders: readonly string[]];

/** A tree's listings, left for later processes. They hold only names, and no agent can write the state folder. */
export class StoredListings {
  readonly #root: string;
  readonly #folder: string;
  readonly #file: string;

  /** `key` stands for all that a listing depends on, apart from the disk and Ambit's own code. */
  constructor(stateFolder: string, root: string, key: string) {
    const build = stateAcrossRestarts(reachableTarget(`${INSTALL_FOLDER}/dist/cli.cjs`));
    this.#root = root;
    this.#folder = join(stateFolder, TREE_LISTINGS.path);
    // While the machine is off, a disk can be changed in ways that leave its times as they were.
    this.#file = join(this.#folder, `${secureFileKey(`${build} ${bootId()} ${process.getuid?.()} ${key}`)}.json`);
  }

  /** By path, parents first. It is the whole tree, or empty. */
  read(): Map<string, Listing> {
    const listings = new Map<string, Listing>();
    const add = (path: string, rows: Iterator<Row>): void => {
      const [stamp, refused, folders]: Row = rows.next().value;
      const pathOf = (name: string): string => path + name;
      const listing = { stamp: stamp ?? undefined, refused: refused.map(pathOf), folders: folders.map(pathOf) };
      listings.set(path, listing);
      for (const inner of listing.folders) add(inner, rows);
    };
    try {
      const stored = readStored<{ rows: Row[] }>(this.#file, TREE_LISTINGS.version);
      if (stored) add(this.#root, stored.rows.values());
      return listings;
    } catch {
      return new Map();
    }
  }

  write(listings: ReadonlyMap<string, Listing>): void {
    const rows: Row[] = [];
    const disk = reachableEntry(this.#root);
    const add = (path: string): void => {
      const { stamp, refused, folders } = listings.get(path) as Listing;
      const nameOf = (inner: string): string => inner.slice(path.length);
      // Another file system that is mounted in the tree may keep no change times.
      const isKept = stamp !== undefined && disk !== undefined && isOnDeviceOf(stamp, disk);
      rows.push([isKept ? stamp : null, refused.map(nameOf), folders.map(nameOf)]);
      for (const inner of folders) add(inner);
    };
    // Without the file, the next process only walks the tree again.
    unlessThrown(() => {
      add(this.#root);
      writeStored(this.#file, TREE_LISTINGS.version, { rows });
      this.#removeOldest();
    });
  }

  #removeOldest(): void {
    const files = pathsIn(this.#folder).map((path) => ({ path, time: reachableEntry(path)?.mtimeMs ?? 0 }));
    for (const { path } of files.sort((a, b) => b.time - a.time).slice(MOST_FILES)) removeTreeUnchecked(path);
  }
}
