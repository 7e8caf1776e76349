import { dirname, resolve } from "node:path";
import { findRepository } from "../git/finder.ts";
import { parseRemote } from "../git/remote.ts";
import type { Effect } from "../model/effect.ts";
import { selfAndAbove } from "../model/paths.ts";
import { listed, plural } from "../model/text.ts";
import { visibleEntry } from "../os/entries.ts";
import { type Environment, folderHolding } from "../os/places.ts";
import { walkAsProgram } from "../os/walk.ts";
import type { Finding } from "./finding.ts";

const MAX_COUNTED = 20_000;

function countFiles(folder: string): string {
  let count = 0;
  walkAsProgram(folder, {}, ({ kind }) => (kind !== "folder" && ++count > MAX_COUNTED ? "stop" : undefined));
  return count > MAX_COUNTED ? `over ${MAX_COUNTED} files` : plural(count, "file");
}

/** The content in one repository that git could not restore. */
interface Unsaved {
  /** By file or folder, how many files there have uncommitted content. */
  readonly changed: ReadonlyMap<string, number>;
  readonly ignored: ReadonlySet<string>;
}

function unsavedIn(top: string, env: Environment): Unsaved | undefined {
  const repository = findRepository(top, env);
  const changes = repository?.changes();
  if (!changes) return undefined;
  const changed = new Map<string, number>();
  for (const { path } of changes)
    for (const each of selfAndAbove(path)) changed.set(each, (changed.get(each) ?? 0) + 1);
  return { changed, ignored: new Set(repository?.strays("ignored")?.map((path) => resolve(path))) };
}

/** Says what is at stake in the questions of one call. Git is asked once for each repository. */
export class Consequences {
  readonly #env: Environment;
  readonly #effects: readonly Effect[];
  readonly #unsaved = new Map<string, Unsaved | undefined>();

  constructor(env: Environment, effects: readonly Effect[]) {
    this.#env = env;
    this.#effects = effects;
  }

  of({ op, target, isTree, outside, cause }: Finding): string | undefined {
    if (cause.op === "network") return this.#loginsAt(target);
    const wipes = cause.op === "spawn" && cause.wipes && `destroys ${cause.wipes}`;
    if (outside || wipes) return [wipes, outside && "runs outside the sandbox"].filter(Boolean).join("; ");
    const stats = op === "delete" || op === "write" ? visibleEntry(target) : undefined;
    if (!stats || (stats.isDirectory() && !isTree)) return undefined;
    const files = stats.isDirectory() ? countFiles(target) : "1 file";
    const unsaved = this.#unsavedAround(stats.isDirectory() ? target : dirname(target));
    if (!unsaved || [...selfAndAbove(target)].some((path) => unsaved.ignored.has(path))) return `${files}, not in git`;
    return `${files}, ${unsaved.changed.get(target) ?? "none"} with uncommitted changes`;
  }

  /** A yes to a host lends git the user's login for these repositories there, so the question names them all. */
  #loginsAt(endpoint: string): string | undefined {
    const remotes = this.#effects.flatMap(
      (effect) => (effect.op === "network" && parseRemote(effect.repository ?? "")) || [],
    );
    const shown = new Set(remotes.filter((remote) => remote.endpoint === endpoint).map((remote) => remote.shown));
    return shown.size > 0 ? `may use your login to fetch ${listed([...shown])}` : undefined;
  }

  #unsavedAround(folder: string): Unsaved | undefined {
    const top = folderHolding(".git", folder);
    if (top === undefined) return undefined;
    if (!this.#unsaved.has(top)) this.#unsaved.set(top, unsavedIn(top, this.#env));
    return this.#unsaved.get(top);
  }
}
