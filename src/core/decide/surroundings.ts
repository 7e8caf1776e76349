import { accessSync, constants, readFileSync } from "node:fs";
import { findRepository } from "../git/finder.ts";
import { unlessThrown } from "../model/errors.ts";
import { memoised } from "../model/lists.ts";
import type { ProgramEntry } from "../model/program.ts";
import { entriesIn, reachableTarget } from "../os/entries.ts";
import { onDisk } from "../os/file-name.ts";
import { type Environment, homeFolder } from "../os/places.ts";
import type { FolderEntry, Repository, Surroundings } from "../shell/surroundings.ts";
import { DiskView } from "./disk-view.ts";

const LARGEST_TEXT = 16 << 20;

export interface SurroundingsOptions {
  readonly cwd: string;
  readonly project?: string | undefined;
  readonly env: Environment;
  readonly addedEnv?: Readonly<Record<string, string>> | undefined;
  readonly programs?: Readonly<Record<string, ProgramEntry>> | undefined;
  readonly disk?: DiskView | undefined;
}

/** The machine's state for analysing one call. Answers are cached, so create a new one for each call. */
export function realSurroundings(options: SurroundingsOptions): Surroundings {
  return new RealSurroundings(options);
}

class RealSurroundings implements Surroundings {
  readonly cwd: string;
  readonly project: string | undefined;
  readonly addedVariables: Surroundings["addedVariables"];
  readonly programs: Surroundings["programs"];
  readonly realPath: (path: string) => string;
  readonly #env: Environment;
  readonly #disk: DiskView;
  #variables: Surroundings["variables"] | undefined;
  #repositories: ((folder: string) => Repository | undefined) | undefined;

  constructor({ cwd, project, env, addedEnv = {}, programs = {}, disk = new DiskView() }: SurroundingsOptions) {
    this.cwd = cwd;
    this.project = project;
    this.addedVariables = addedEnv;
    this.programs = programs;
    this.realPath = (path) => disk.locate(path).path;
    this.#env = env;
    this.#disk = disk;
  }

  /** Few commands need these, and the process's environment is slow to read. */
  get variables(): Surroundings["variables"] {
    this.#variables ??= commonVariables(this.#env);
    return this.#variables;
  }

  kind(path: string): "file" | "folder" | undefined {
    const found = this.#disk.target(path);
    return found && (found.isDirectory() ? "folder" : "file");
  }

  repository(folder: string): Repository | undefined {
    this.#repositories ??= memoised((each) => findRepository(this.realPath(each), this.#env));
    return this.#repositories(folder);
  }

  readonly list = list;
  readonly permits = permits;
  readonly text = text;
}

function commonVariables(env: Environment): Surroundings["variables"] {
  const { TMPDIR = "", SHELL, USER } = env;
  return { HOME: homeFolder(env), TMPDIR, ...(SHELL && { SHELL }), ...(USER && { USER, LOGNAME: USER }) };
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
