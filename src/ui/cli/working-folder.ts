import { dirname, resolve } from "node:path";
import { realPath } from "../../core/os/resolve.ts";

/** The folder whose project a command is about: that of `--policy`, or the current one. */
export function workingFolder({ policy }: { readonly policy?: string }): string {
  return realPath(policy === undefined ? process.cwd() : dirname(resolve(policy)));
}
