import type { ProgramEntry } from "../model/program.ts";

/** All that analysis may learn about the machine. Paths are absolute. */
export interface Surroundings {
  readonly cwd: string;
  /** The real path of the folder that the policy is about. */
  readonly project: string | undefined;
  /** The variables that every shell of this user agrees on, such as `HOME`. */
  readonly variables: Readonly<Record<string, string>>;
  /** Variables that the caller adds to this command. */
  readonly addedVariables: Readonly<Record<string, string>>;
  /** The policy's own program entries. */
  readonly programs: Readonly<Record<string, ProgramEntry>>;
  /** Follows symlinks. `undefined` if the path does not exist. */
  kind(path: string): "file" | "folder" | undefined;
  /** Empty where the folder cannot be listed. */
  list(folder: string): readonly FolderEntry[];
  realPath(path: string): string;
  /** Whether this user may enter a folder, or also make entries in it. */
  permits(folder: string, access: "enter" | "write"): boolean;
  /** The text of a small regular file, such as a patch. */
  text(path: string): string | undefined;
  repository(folder: string): Repository | undefined;
}

export interface FolderEntry {
  readonly name: string;
  readonly kind: "file" | "folder" | "link";
}

/** A git repository. Each method gives `undefined` where git cannot answer. */
export interface Repository {
  /** The real path of the work tree, or of the repository itself where it is bare. */
  readonly root: string;
  readonly gitFolder: string;
  /** Holds the settings and refs, which linked work trees share. */
  readonly sharedFolder: string;
  changes(): readonly Change[] | undefined;
  tracked(): readonly string[] | undefined;
  /** What `git clean` would find: files, and folders that hold nothing tracked, with a final slash. */
  strays(which: "untracked" | "ignored"): readonly string[] | undefined;
  settings(): readonly GitSetting[] | undefined;
  /** The names of the hooks that are installed. */
  hooks(): readonly string[];
  /** Whether a branch's work is on another branch or tag too: its commits, or their squash. */
  isKeptElsewhere(branch: string): boolean;
  /** The files that a git command names, run in `folder`. It must only read, and end each name with NUL. */
  filesNamedBy(folder: string, args: readonly string[]): readonly string[] | undefined;
  /** The files in each stash, the latest first. */
  stashes(): readonly (readonly string[])[] | undefined;
}

/** A file whose content is in no commit. */
export interface Change {
  readonly path: string;
  readonly staged: boolean;
  readonly unstaged: boolean;
  readonly untracked: boolean;
}

export interface GitSetting {
  readonly key: string;
  readonly value: string;
  /** Set by the repository, not by the user or the system. */
  readonly local: boolean;
}
