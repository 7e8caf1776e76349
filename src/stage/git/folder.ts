import { existsSync, readFileSync, type Stats } from "node:fs";
import { dirname, join, resolve } from "node:path";
import type { Effect } from "../../model/effect.ts";
import { isWithin } from "../../model/paths.ts";
import { type Change, entriesPut, type Staged } from "../changes.ts";
import type { StoredStage } from "../stage.ts";
import { configChange } from "./config.ts";

const LONGEST_POINTER = 4096;
const SUBMODULE =
  /^modules\/.+?\/(?=(?:config[.\w]*|commondir|hooks|refs|logs|objects|rebase-\w+|sequencer|[A-Z_]+)(?:\/|$))/;
const WORKTREE = /^worktrees\/[^/]+\//;
/** What git makes and removes in the course of its work. None of it is history. */
const PASSING =
  /\.lock$|^(?:[A-Z]+_[A-Z_]+|rebase-merge|rebase-apply|sequencer|rr-cache|gc\.\w+|shallow|sharedindex\.\w+|objects\/info|refs\/(?:bisect|rewritten))(?:\/|$)/;

/** A path inside a git folder. */
interface GitPath {
  readonly folder: string;
  /** The path below the folder, or below the part of it that belongs to one submodule or worktree. */
  readonly inner: string;
  readonly part: "main" | "submodule" | "worktree";
}

/** Says what a stage's changes inside git's own folders amount to. */
export class GitFolders {
  readonly #stage: StoredStage;
  readonly #changes: readonly Change[];
  /** The shared folder of linked worktrees need not be called `.git`. */
  readonly #sharedFolders: readonly string[];
  #rewritten: readonly GitPath[] | undefined;

  constructor(stage: StoredStage, changes: readonly Change[]) {
    this.#stage = stage;
    this.#changes = changes;
    this.#sharedFolders = stage.layers
      .map(({ root }) => root)
      .filter((root) => ["HEAD", "objects", "worktrees"].every((name) => existsSync(join(root, name))));
  }

  locate(path: string): GitPath | undefined {
    const at = path.lastIndexOf("/.git/");
    const folder = at >= 0 ? path.slice(0, at + 5) : this.#sharedFolders.find((root) => isWithin(path, root));
    if (folder === undefined) return undefined;
    const below = path.slice(folder.length + 1);
    const part = SUBMODULE.test(below) ? "submodule" : WORKTREE.test(below) ? "worktree" : "main";
    return { folder, part, inner: below.replace(part === "submodule" ? SUBMODULE : WORKTREE, "") };
  }

  /** What to judge in place of a write, where the path alone would mislead. */
  effectOfPut(entry: Staged, was: Stats | undefined): Effect | undefined {
    const { path, staged, now } = entry;
    if (path.includes("/node_modules/")) return undefined;
    if (path.endsWith("/.git") && !now.isDirectory()) {
      return !was && pointsToPart(entry) ? ordinary(path) : this.#protected(path);
    }
    const place = this.locate(path);
    if (!place) return undefined;
    const { folder, inner, part } = place;
    // A link would let a later write to a harmless name land on the config or a hook.
    if (now.isSymbolicLink()) return this.#protected(path);
    if (/^hooks(\/|$)/.test(inner)) {
      const isInert = now.isDirectory() ? !was : inner.endsWith(".sample");
      return isInert ? ordinary(folder) : this.#protected(path);
    }
    if (inner === "commondir") {
      return part === "worktree" && textOf(entry) === "../.." ? ordinary(folder) : this.#protected(path);
    }
    if (inner === "config" || inner === "config.worktree") {
      const isPlain = now.isFile() && now.nlink === 1 && (!was || was.isFile());
      const change = isPlain ? configChange(was && path, staged, part === "submodule") : "protected";
      if (change === "protected") return this.#protected(path);
      const why = "It changes or removes the address of a git remote.";
      return change === "harmless" ? ordinary(folder) : { op: "unknown", target: path, why, alwaysAsk: true };
    }
    // Git never changes an object, so one with other content has been destroyed.
    return was && /^objects\/(\w\w\/|pack\/.*\.pack$)/.test(inner) ? { op: "delete", target: path } : undefined;
  }

  /** Whether a delete is git's own housekeeping, by which no history is lost. */
  isChurn(path: string): boolean {
    const place = this.locate(path);
    if (!place) return false;
    if (PASSING.test(place.inner)) return true;
    this.#rewritten ??= [...entriesPut(this.#changes), ...this.#changes.filter(({ kind }) => kind === "touch")].flatMap(
      (entry) => this.locate(entry.path) ?? [],
    );
    const rewrote = (name: RegExp): boolean =>
      this.#rewritten?.some(({ folder, inner }) => folder === place.folder && name.test(inner)) ?? false;
    if (place.inner.startsWith("objects/")) return rewrote(/^objects\/pack\/./);
    if (/^(refs|logs|reftable)\/|^worktrees(\/[^/]+)?$/.test(place.inner)) {
      return this.#stage.git.removesRefs || rewrote(/^(packed-refs|reftable\/tables\.list)$/);
    }
    return false;
  }

  /** It can make git run code, so it is judged as git's config is. */
  #protected(path: string): Effect {
    const target = /\/\.git\/(config$|hooks\/)/.test(path) ? path : join(this.#stage.project, ".git/config");
    return { op: "write", target, onLink: true, source: path };
  }
}

/** Harmless, but it still needs leave to write in that repository. */
function ordinary(gitFolder: string): Effect {
  return { op: "write", target: join(dirname(gitFolder), ".git/HEAD") };
}

/** The `.git` file of a new worktree or submodule, whose config is itself protected. */
function pointsToPart(entry: Staged): boolean {
  const [, target] = /^gitdir: (.+)$/.exec(textOf(entry) ?? "") ?? [];
  const isPlain = target !== undefined && !/[^./]\/\.\.(\/|$)/.test(target);
  return isPlain && /\/\.git\/(worktrees\/[^/]+|modules\/.+)$/.test(resolve(dirname(entry.path), target));
}

function textOf({ staged, now }: Staged): string | undefined {
  return now.isFile() && now.size <= LONGEST_POINTER ? readFileSync(staged, "utf8").trimEnd() : undefined;
}
