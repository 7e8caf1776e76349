import { AmbitDenied, AmbitError, codeOf, messageOf } from "../../model/errors.ts";
import type { AdmitOptions, Gate } from "../../model/gate.ts";
import { entryAt, removeTree, visitTree } from "../../system/entries.ts";
import { withPinned, withPinnedFolder } from "../../system/pinned.ts";
import { clearWay } from "./clear-way.ts";
import { type Leave, mirror } from "./mirror.ts";
import type { Loan } from "./plan.ts";
import type { Sight } from "./sight.ts";

/** Lends entries of the host to commands as copies below one folder, and takes back what the commands made of them. */
export class Lender {
  /** Each copy is at its own absolute path below this folder. */
  readonly folder: string;
  /** How each copy and its original were when they were last alike. */
  readonly #agreed = new Map<string, { readonly copy: string; readonly original: string }>();

  constructor(folder: string) {
    this.folder = folder;
  }

  makeFolder(path: string): void {
    clearWay(this.folder, path);
    withPinnedFolder(this.folder + path, () => {}, { create: true });
  }

  /** What a mount left in a copy's place is no command's work, and must never be taken back. */
  noteMountPoint(path: string): void {
    this.#agreed.set(path, { copy: "", original: "mounted" });
  }

  /** A copy that a command has changed since it was last lent is newer than the host's, and stays. */
  lend({ path, folder }: Loan, sight: Sight): void {
    const copy = this.folder + path;
    this.makeFolder(folder);
    const original = stateOf(path);
    const agreed = this.#agreed.get(path) ?? { copy: "", original: "" };
    if (stateOf(copy) !== agreed.copy && original === agreed.original) return;
    mirror(path, copy, (op, below, isFolder) => op === "delete" || sight.allows(path + below, isFolder));
    this.#agreed.set(path, { copy: stateOf(copy), original });
  }

  /** Gives a sentence if some of the change could not be taken back. */
  async takeBack({ path }: Loan, sight: Sight, gate: Gate, options: AdmitOptions): Promise<string | undefined> {
    const copy = this.folder + path;
    const agreed = this.#agreed.get(path) ?? { copy: "", original: "" };
    try {
      if (stateOf(copy) === agreed.copy) return undefined;
      if (stateOf(path) !== agreed.original)
        return `${path} changed outside during the command, so it was left as it is.`;
      const op = entryAt(copy) ? "write" : "delete";
      const folder = (entryAt(copy) ?? entryAt(path))?.isDirectory();
      const permit = await gate.admit(
        { op, target: path, effects: [{ op, target: path, onLink: true, folder, reach: "tree" }] },
        options,
      );
      const refused: string[] = [];
      const may: Leave = (change, below, isFolder, exists) => {
        const isAllowed =
          permit.covers(change, path + below, isFolder) && (!exists || sight.allows(path + below, isFolder));
        if (!isAllowed) refused.push(path + below);
        return isAllowed;
      };
      mirror(copy, path, may);
      // From now on the host's folder is mounted in the copy's place.
      if (folder && entryAt(copy)) withPinned(copy, removeTree);
      this.#agreed.set(path, { copy: stateOf(copy), original: stateOf(path) });
      return refused[0] && `The policy does not allow changing ${refused[0]}, so it was left as it is.`;
    } catch (error) {
      if (!(error instanceof AmbitError) && !codeOf(error)) throw error;
      return `${path} was changed only in the sandbox${error instanceof AmbitDenied ? "." : ":"} ${messageOf(error)}`;
    }
  }
}

/** Changes with anything in a file or tree. Empty where there is nothing. */
function stateOf(path: string): string {
  let [entries, sum] = [0, 0n];
  visitTree(path, (_entry, { ino, size, ctimeMs }) => {
    entries++;
    sum += BigInt(ino) + BigInt(size) + BigInt(Math.round(ctimeMs * 1000));
  });
  return entries === 0 ? "" : `${entries} ${sum}`;
}
