import { readFileSync } from "node:fs";
import { unlessThrown } from "../../core/model/errors.ts";
import type { Environment } from "../../core/os/places.ts";

/** The sandbox gives these values of its own, and Ambit's are not the server's business. */
const NOT_PASSED = /^(AMBIT_.*|HOME|PATH|PWD|OLDPWD|SHLVL|_|TMPDIR|(https?|all|no)_proxy)$/i;

/** The variables meant for a server: those named, and those the host itself lacks, which come from its settings. */
export function serverEnvironment(
  env: Environment,
  named: readonly string[],
  inherited: ReadonlySet<string> | undefined = parentEnvironment(),
): Record<string, string> {
  const meant: Record<string, string> = {};
  for (const [name, value] of Object.entries(env)) {
    const isMeant = named.includes(name) || inherited?.has(`${name}=${value}`) === false;
    if (value !== undefined && isMeant && !NOT_PASSED.test(name)) meant[name] = value;
  }
  return meant;
}

/** As `NAME=value` entries; `undefined` where the system does not tell. */
function parentEnvironment(): ReadonlySet<string> | undefined {
  return unlessThrown(() => new Set(readFileSync(`/proc/${process.ppid}/environ`, "utf8").split("\0")));
}
