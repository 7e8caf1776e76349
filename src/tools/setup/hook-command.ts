import { existsSync, realpathSync } from "node:fs";
import { join } from "node:path";
import { type Environment, INSTALL_FOLDER, stateFolder } from "../../core/os/places.ts";
import { systemProgram } from "../../core/os/programs.ts";
import { HOOK_SCRIPT_NAME } from "../../doors/hosts/folders.ts";
import type { HostName } from "../../doors/hosts/host.ts";
import { BASH_CLIENT, commandLine, type Launcher } from "../../doors/hosts/rewrite.ts";
import type { Site } from "./setup.ts";

/** How long a host waits for the hook. The installed script gives up sooner. */
export const HOST_TIMEOUT_SECONDS = 30;

const LASTING_FOLDERS = ["/usr/bin", "/usr/local/bin", "/opt/homebrew/bin", "/home/linuxbrew/.linuxbrew/bin"];

/** Names this Node by a link that outlives its upgrades, where there is one. */
export function currentLauncher(env: Environment): Launcher {
  const node = LASTING_FOLDERS.map((folder) => join(folder, "node")).find(
    (path) => existsSync(path) && realpathSync(path) === process.execPath,
  );
  return { node: node ?? process.execPath, stateFolder: stateFolder(env) };
}

/** Bash starts sooner if it need not load a locale, or look up the user to fill in `SHELL`. */
const QUICK_START = 'LC_ALL=C SHELL="$SHELL"';

function scriptCommand(host: HostName, { launcher: { node, stateFolder }, env }: Site): string {
  const script = join(INSTALL_FOLDER, "bin", HOOK_SCRIPT_NAME);
  return `${QUICK_START} ${commandLine([systemProgram("bash", env) ?? "bash", "-p", script, node, stateFolder, host, BASH_CLIENT])}`;
}

/**
 * If an upgrade has moved the script, the `ambit` on the PATH answers. If nothing does, the status is 2,
 * the only failure that every host takes for a refusal.
 */
export function hookCommand(host: HostName, site: Site): string {
  const onPath = `AMBIT_HOME=${commandLine([site.launcher.stateFolder])} ambit hook ${host} --guarded-only`;
  return `${scriptCommand(host, site)} || ${onPath} || exit 2`;
}

/**
 * At the end of a turn, a refusal or the status 2 would make the agent go on. A hook that cannot read its input
 * does not know the event, and refuses, so that answer is dropped here.
 */
export function turnEndCommand(host: HostName, site: Site): string {
  return `${scriptCommand(host, site)} | grep -v '"deny"' || true`;
}

/** The Node that an installed hook runs, if it is still there. It need not be this one, as after `nvm use`. */
export function installedNode(command: string): string | undefined {
  const [, quoted, bare] = /^'? (?:'([^']*)'|(\S+))/.exec(command.split(HOOK_SCRIPT_NAME)[1] ?? "") ?? [];
  const node = quoted ?? bare;
  return node && existsSync(node) ? node : undefined;
}
