import { accessSync, constants, readFileSync } from "node:fs";
import { findRepository } from "../git/finder.ts";
import { unlessThrown } from "../model/errors.ts";
import type { ProgramEntry } from "../model/program.ts";
import { entriesIn, reachableTarget } from "../os/entries.ts";
import { onDisk } from "../os/file-name.ts";
import { type Environment, homeFolder } from "../os/places.ts";
import { realPath } from "../os/resolve.ts";
import type { FolderEntry, Repository, Surroundings } from "../shell/surroundings.ts";

const LARGEST_TEXT = 16 << 20;

export interface SurroundingsOptions {
  readonly cwd: string;
  readonly project?: string | undefined;
  readonly env: Environment;
  readonly addedEnv?: Readonly<Record<string, string>> | undefined;
  readonly programs?: Readonly<Record<string, ProgramEntry>> | undefined;
}

/** The machine's state for analysing one call. Git's answers are cached, so create a new one for each call. */
export function realSurroundings({
  cwd,
  project,
  env,
  addedEnv = {},
  programs = {},
}: SurroundingsOptions): Surroundings {
  const repositories = new Map<string, Repository | undefined>();
  const user = env.USER;
  return {
    cwd,
    project,
    variables: {
      HOME: homeFolder(env),
      TMPDIR: env.TMPDIR ?? "",
      ...(env.SHELL && { SHELL: env.SHELL }),
      ...(user && { USER: user, LOGNAME: user }),
    },
    addedVariables: addedEnv,
    programs,
    kind,
    list,
    realPath,
    permits,
    text,
    repository(folder) {
      if (!repositories.has(folder)) repositories.set(folder, findRepository(realPath(folder), env));
      return repositories.get(folder);
    },
  };
}

function kind(path: string): "file" | "folder" | undefined {
  const found = reachableTarget(path);
  return found && (found.isDirectory() ? "folder" : "file");
}

function list(folder: string): FolderEntry[] {
  return (unlessThrown(() => entriesIn(folder)) ?? []).map((entry) => ({
    name: entry.name,
    kind: entry.isDirectory() ? "folder" : entry.isSymbolicLink() ? "link" : "file",
  }));
}

function text(path: string): string | undefined {
  const found = reachableTarget(path);
  if (!found?.isFile() || found.size === 0 || found.size > LARGEST_TEXT) return undefined;
  return unlessThrown(() => readFileSync(onDisk(path), "utf8"));
}

function permits(folder: string, access: "enter" | "write"): boolean {
  try {
    accessSync(onDisk(folder), access === "write" ? constants.W_OK | constants.X_OK : constants.X_OK);
    return true;
  } catch {
    return false;
  }
}
