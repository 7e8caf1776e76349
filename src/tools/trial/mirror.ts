import { lstatSync, mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { selfAndAbove } from "../../core/model/paths.ts";
import { hopsOf, realPath } from "../../core/os/resolve.ts";

/**
 * A folder that stands for `/`. Settings name hooks, state and trusted folders by absolute paths, and Codex hashes
 * them, so a copy works only at the path of its original.
 */
export class Mirror {
  readonly root: string;

  constructor(root: string) {
    this.root = root;
  }

  /** Where a path's counterpart lies. The way to it has no link, which seen from outside would lead out. */
  at(path: string): string {
    return this.root + realPath(path);
  }

  has(path: string): boolean {
    return lstatSync(this.at(path), { throwIfNoEntry: false }) !== undefined;
  }

  makeFolder(path: string): void {
    this.leadTo(path);
    mkdirSync(this.at(path), { recursive: true });
  }

  write(path: string, content: string | Uint8Array, mode = 0o644): void {
    this.leadTo(path);
    writeFileSync(this.at(path), content, { mode });
  }

  /** Makes the folders above a path, and the links that this machine has on the way to it. */
  leadTo(path: string): void {
    for (const step of [...selfAndAbove(path), ...hopsOf(path).map(({ link }) => link)]) {
      const [place, target] = [join(realPath(dirname(step)), basename(step)), realPath(step)];
      for (const each of [place, target]) mkdirSync(this.root + dirname(each), { recursive: true });
      if (place !== target && !lstatSync(this.root + place, { throwIfNoEntry: false }))
        symlinkSync(target, this.root + place);
    }
  }
}
