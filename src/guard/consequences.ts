import { dirname } from "node:path";
import { isWithin } from "../model/paths.ts";
import { plural } from "../model/text.ts";
import { uncommittedFiles } from "../system/git.ts";
import { type Environment, folderHolding } from "../system/places.ts";
import { visibleEntry } from "../system/resolve.ts";
import { walkTree } from "../system/walk.ts";
import type { Finding } from "./finding.ts";

const MAX_COUNTED = 20_000;

function countFiles(folder: string): string {
  let count = 0;
  walkTree(folder, {}, ({ kind }) => (kind !== "folder" && ++count > MAX_COUNTED ? "stop" : undefined));
  return count > MAX_COUNTED ? `over ${MAX_COUNTED} files` : plural(count, "file");
}

/** Says what is at stake in the questions of one call. Git is asked once for each repository. */
export class Consequences {
  readonly #env: Environment;
  readonly #uncommitted = new Map<string, readonly string[] | undefined>();

  constructor(env: Environment) {
    this.#env = env;
  }

  of({ op, target, isTree, outside }: Finding): string | undefined {
    if (outside) return "runs outside the sandbox";
    const stats = op === "delete" || op === "write" ? visibleEntry(target) : undefined;
    if (!stats || (stats.isDirectory() && !isTree)) return undefined;
    const files = stats.isDirectory() ? countFiles(target) : "1 file";
    const changed = this.#uncommittedIn(stats.isDirectory() ? target : dirname(target))?.filter((path) =>
      isWithin(path, target),
    );
    return changed ? `${files}, ${changed.length || "none"} with uncommitted changes` : `${files}, not in git`;
  }

  #uncommittedIn(folder: string): readonly string[] | undefined {
    const repository = folderHolding(".git", folder);
    if (repository === undefined) return undefined;
    if (!this.#uncommitted.has(repository)) {
      const files = uncommittedFiles(repository, this.#env);
      this.#uncommitted.set(repository, files && [...files]);
    }
    return this.#uncommitted.get(repository);
  }
}
