import { readdirSync } from "node:fs";
import { join } from "node:path";
import { AmbitDenied } from "../model/errors.ts";
import { configChange } from "../stage/git/config.ts";
import { entryAt } from "../system/entries.ts";
import { privateFolder } from "../system/places.ts";
import type { Job } from "./job.ts";
import { mirror } from "./view/mirror.ts";

/** Beside a server that has run this long, a new settings file is far more likely the user's. */
const SERVER_AFTER_MS = 60_000;

/**
 * Takes protected entries that a command made while writing directly out of the project. A mount can guard only
 * what exists. They are kept, because nothing tells them from what a person made in the same moment.
 */
export function setAside(paths: readonly string[], { gate, permit, lingers }: Job, began: number): string[] {
  if (lingers && Date.now() - began > SERVER_AFTER_MS) return [];
  const made = paths.filter((path) => gate.policy.path("write", path, undefined).rule && !isPlainGitSetup(path));
  return made.map((path) => {
    const kept = join(privateFolder(gate.stateFolder, "sandbox/set-aside", permit.id), path);
    mirror(path, kept, () => true);
    mirror(undefined, path, () => true);
    const note = `${path} is protected, and appeared while the command wrote directly. It was moved to ${kept}.`;
    try {
      gate.refuse({ op: "write", target: path }, note);
    } catch (error) {
      if (!(error instanceof AmbitDenied)) throw error;
    }
    return note;
  });
}

/** What `git init` and `git clone` make: a config that runs nothing, and hooks that are only samples. */
function isPlainGitSetup(path: string): boolean {
  const [, submodule, name] = /\/\.git\/(modules\/.+\/)?(config|hooks)$/.exec(path) ?? [];
  const stats = entryAt(path);
  if (name === "config")
    return stats?.isFile() === true && configChange(undefined, path, Boolean(submodule)) !== "protected";
  return (
    name === "hooks" && stats?.isDirectory() === true && readdirSync(path).every((hook) => hook.endsWith(".sample"))
  );
}
