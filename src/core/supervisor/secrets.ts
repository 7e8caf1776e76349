import type { Stats } from "node:fs";
import { basename, dirname } from "node:path";
import type { PathFilter } from "../decide/path-filter.ts";
import { readGitBytes } from "../git/git.ts";
import { unlessThrown } from "../model/errors.ts";
import { isWithin } from "../model/paths.ts";
import { reachableEntry } from "../os/entries.ts";
import { stateIdentity } from "../os/identity.ts";
import type { Policy } from "../policy/policy.ts";
import { DotenvFiles, isDotenvFile } from "../secrets/dotenv/files.ts";
import { isWithoutSecret, noteMade, rulingOnFile, wasMade } from "../secrets/plain-files.ts";
import type { Caller } from "./caller.ts";
import type { Owner, SupervisedCommand } from "./command.ts";
import { failure } from "./kernel/libc.ts";
import type { TrackedSecret } from "./protocol.ts";

/** The files that a command may not read, and the content that it is shown instead. */
export class Secrets {
  readonly maskedNames: ReadonlySet<string>;
  readonly #command: SupervisedCommand;
  readonly #policy: Policy;
  readonly #reading: PathFilter;
  readonly #owner: Owner;
  readonly #tracked: ReadonlyMap<string, TrackedSecret>;
  readonly #committed = new Map<string, Buffer | undefined>();
  /** The banned paths that the command was let to create. */
  readonly #new = new Set<string>();
  /** Those that an earlier command made, and that this one was let to change. */
  readonly #remade = new Set<string>();
  readonly #told = new Set<string>();

  constructor(command: SupervisedCommand, reading: PathFilter, owner: Owner) {
    const { maskedFiles, trackedSecrets } = command.order;
    this.maskedNames = new Set(maskedFiles.map((path) => basename(path)));
    this.#command = command;
    this.#policy = command.project.policy;
    this.#reading = reading;
    this.#owner = owner;
    this.#tracked = new Map(trackedSecrets.map((secret) => [secret.path, secret]));
  }

  get hasNew(): boolean {
    return this.#new.size + this.#remade.size > 0;
  }

  isReadable(path: string): boolean {
    const { linkedSecrets, stateFolder } = this.#command.order;
    if (this.#reading.allows(path, false)) return !linkedSecrets.includes(path);
    const stats = this.#remade.has(path) ? reachableEntry(path) : undefined;
    return isWithoutSecret(this.#policy, path, stateFolder) || (stats !== undefined && this.#isRemade(path, stats));
  }

  /** Whether a hidden file reads as empty. */
  showsNothingOf(path: string): boolean {
    const { scrubbedFiles, showsDotenv } = this.#command.order;
    return !scrubbedFiles.includes(path) && !(showsDotenv && isDotenvFile(this.#policy, path));
  }

  /** Whether a file under a presumed ban may be written all the same: it is new, a confined command's, or public. */
  isWritable(path: string): boolean {
    const stats = reachableEntry(path);
    const isRemade = stats !== undefined && this.#isRemade(path, stats);
    const isOwn = isRemade || (stats !== undefined && this.#command.changes.isOwn(path, stats));
    const { verdict } = isOwn
      ? this.#policy.unpresumed("write", path)
      : rulingOnFile(this.#policy, "write", path, false);
    if (verdict === "allow" && !stats) this.#new.add(path);
    if (verdict === "allow" && isRemade) this.#remade.add(path);
    return verdict === "allow";
  }

  /** What is moved or linked to a path holds somebody else's content, which may be a secret. */
  noteArrival(path: string): void {
    for (const each of this.#remade) if (isWithin(each, path)) this.#remade.delete(each);
  }

  /** Lets later commands use the banned files that this one made. Call it before its changes are closed. */
  noteMade(): void {
    const { changes, order } = this.#command;
    for (const path of new Set([...this.#new, ...this.#remade])) {
      const stats = reachableEntry(path);
      if (!stats?.isFile()) continue;
      if (this.#isRemade(path, stats) || (changes.isOwn(path, stats) && changes.isCreated(path, stats)))
        unlessThrown(() => noteMade(order.stateFolder, stats));
    }
    this.#new.clear();
    this.#remade.clear();
  }

  /** `undefined` if the real file may be read. */
  standInFor(path: string, caller: Caller): Buffer | undefined {
    if (this.isReadable(path)) return undefined;
    const { changes, order } = this.#command;
    const stats = reachableEntry(path);
    if (changes.isOwn(path, stats)) return undefined;
    if (caller.isGit) return this.#forGit(path);
    const isShown = order.showsDotenv && this.#reading.allows(dirname(path), true);
    const shown = isShown ? DotenvFiles.of(this.#policy, order.stateFolder).shown(path) : undefined;
    if (!stats || !shown) return Buffer.of();
    const state = `${path} ${stateIdentity(stats)}`;
    if (!this.#told.has(state)) this.#owner.opened({ path, state, withheld: shown.withheld });
    this.#told.add(state);
    return shown.content;
  }

  committedContentOf(path: string): Buffer | undefined {
    const secret = this.#tracked.get(path);
    if (secret && !this.#committed.has(path))
      this.#committed.set(path, readGitBytes(secret.worktree, ["cat-file", "blob", secret.blob]));
    return this.#committed.get(path);
  }

  #isRemade(path: string, stats: Stats): boolean {
    const { changes, order } = this.#command;
    return wasMade(order.stateFolder, stats) || (this.#remade.has(path) && changes.covers(path, stats));
  }

  /** Git gets what `git show` would print, and so sees no change. It cannot add a stand-in, even when forced to. */
  #forGit(path: string): Buffer {
    // Git has switched the file to another version since the command began.
    const committed =
      this.#new.has(path) && this.#tracked.has(path)
        ? readGitBytes(dirname(path), ["cat-file", "blob", `:./${basename(path)}`])
        : this.committedContentOf(path);
    if (committed) return committed;
    const isSecret =
      this.#policy.path("read", path, false).rule?.presumed || this.#command.order.maskedFiles.includes(path);
    if (isSecret && !/\/\.git(?:\/|ignore$|attributes$|modules$|config$)/.test(path)) throw failure("EACCES");
    return Buffer.of();
  }
}
