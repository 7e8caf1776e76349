import type { Operation } from "../model/operation.ts";

/** The temp folders, less the project and the home folder where those lie inside one. */
export const TEMP = "$TEMP";
/** The folders that the programs on `PATH` are installed in. */
export const TOOLCHAINS = "$TOOLCHAINS";
/** The repository's own folder, which for a linked worktree or a submodule lies outside the project. */
export const GIT = "$GIT";
/** The files and folders that the agent's session made. */
export const CREATED = "$CREATED";
/** The project's entries that git ignores, less secrets and databases. */
export const IGNORED = "$IGNORED";
/** The commands that plainly wipe a database or a volume. */
export const WIPES = "$WIPES";
/** The commands that only report the state of containers, a cluster or a cloud login. */
export const STATUS = "$STATUS";
/** The package registries that the user's package managers are set to. */
export const REGISTRIES = "$REGISTRIES";

/** The placeholders for entries that no pattern can name. Whoever judges a path says which of them it is. */
export type EntryKind = typeof CREATED | typeof IGNORED;

export const PLACEHOLDERS: Readonly<Partial<Record<Operation, readonly string[]>>> = {
  read: [TEMP, TOOLCHAINS, GIT],
  write: [TEMP, GIT],
  delete: [TEMP, CREATED, IGNORED],
  spawn: [WIPES, STATUS],
  shell: [WIPES, STATUS],
  network: [REGISTRIES],
};
