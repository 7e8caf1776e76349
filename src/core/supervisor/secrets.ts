import { basename } from "node:path";
import type { PathFilter } from "../decide/path-filter.ts";
import { readGitBytes } from "../git/git.ts";
import type { Caller } from "./caller.ts";
import type { Changes } from "./changes.ts";
import type { Order, TrackedSecret } from "./protocol.ts";

/** The files that a command may not read, and the content that it is shown instead. */
export class Secrets {
  readonly maskedNames: ReadonlySet<string>;
  readonly #reading: PathFilter;
  readonly #tracked: ReadonlyMap<string, TrackedSecret>;
  readonly #committed = new Map<string, Buffer | undefined>();
  readonly #changes: () => Changes;

  constructor(reading: PathFilter, { maskedFiles, trackedSecrets: tracked }: Order, changes: () => Changes) {
    this.maskedNames = new Set(maskedFiles.map((path) => basename(path)));
    this.#reading = reading;
    this.#tracked = new Map(tracked.map((secret) => [secret.path, secret]));
    this.#changes = changes;
  }

  isReadable(path: string): boolean {
    return this.#reading.allows(path, false);
  }

  /** Whether a hidden file reads as empty. */
  showsNothingOf(_path: string): boolean {
    return true;
  }

  /** `undefined` if the real file may be read. Git gets what `git show` would print, and so sees no change. */
  standInFor(path: string, caller: Caller): Buffer | undefined {
    if (this.isReadable(path) || this.#changes().isOwn(path)) return undefined;
    return (this.#tracked.has(path) && caller.isGit && this.committedContentOf(path)) || Buffer.of();
  }

  committedContentOf(path: string): Buffer | undefined {
    const secret = this.#tracked.get(path);
    if (secret && !this.#committed.has(path))
      this.#committed.set(path, readGitBytes(secret.worktree, ["cat-file", "blob", secret.blob]));
    return this.#committed.get(path);
  }
}
