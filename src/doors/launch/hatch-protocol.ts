// Inside a launched agent's sandbox, `bin/ambit.cjs` finds this folder and runs the client in it in place of Ambit.

export const HATCH_FOLDER = "/run/ambit/launch";
export const HATCH_SOCKET = "socket";

/** The other side takes the client's folder, variables and streams from the process itself. */
export type FromClient =
  { readonly words: readonly string[]; readonly node: string } | { readonly signal: NodeJS.Signals };

export interface ToClient {
  readonly status: number;
  readonly output?: string;
  readonly error?: string;
}
