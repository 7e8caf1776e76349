import type { Operation } from "../model/operation.ts";

/** The temp folders, less the project and the home folder where those lie inside one. */
export const TEMP = "$TEMP";
/** The folders that the programs on `PATH` are installed in. */
export const TOOLCHAINS = "$TOOLCHAINS";
/** The repository's own folder, which for a linked worktree or a submodule lies outside the project. */
export const GIT = "$GIT";
/** The files and folders that the agent's session made. */
export const CREATED = "$CREATED";
/** The package registries that the user's package managers are set to. */
export const REGISTRIES = "$REGISTRIES";

export const PLACEHOLDERS: Readonly<Partial<Record<Operation, readonly string[]>>> = {
  read: [TEMP, TOOLCHAINS, GIT],
  write: [TEMP, GIT],
  delete: [TEMP, CREATED],
  network: [REGISTRIES],
};
