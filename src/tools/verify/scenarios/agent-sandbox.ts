import { existsSync, mkdirSync, realpathSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { AmbitError } from "../../../core/model/errors.ts";
import { isWithin, outermost } from "../../../core/model/paths.ts";
import { type Environment, homeFolder, INSTALL_FOLDER, stateFolder } from "../../../core/os/places.ts";
import { CERTIFICATE_VARIABLES } from "../../../core/sandbox/environment.ts";
import { endpointsOf, relay } from "../clients/relay.ts";
import { outerSandbox } from "../run/outer-sandbox.ts";

/** An agent's read-only view of the machine: everything but `hidden`, and within that `shown`. */
export interface View {
  readonly hidden: readonly string[];
  readonly shown: readonly string[];
}

export interface AgentSandbox {
  /** The start of a command line that runs the rest inside. */
  readonly prefix: readonly string[];
  close(): void;
}

/** Where people keep their files, and where the machine's services have their sockets. */
const PERSONAL = ["/home", "/root", "/mnt", "/media", "/srv", "/run", "/tmp", "/var/tmp"];
const AMBIT_PARTS = ["bin", "dist", "presets", "package.json"];
const NO_SANDBOX =
  "This machine has no bubblewrap that works, so nothing would keep a careless agent to the throwaway world. " +
  "Install it, or on a machine that you can afford to lose add --outer-sandbox off.";

/** The files and folders that Node looks for above a script when it loads it. */
function packagesAbove(path: string): string[] {
  const folder = dirname(path);
  return folder === path ? [] : [join(folder, "node_modules"), join(folder, "package.json"), ...packagesAbove(folder)];
}

/**
 * A live agent sends what it reads to its model, so the user's own files are hidden from it. It is shown the programs
 * on `PATH`, Ambit, the files in `named` with their packages, and the paths that the user has `shared`.
 */
export function viewFor(project: string, named: readonly string[], shared: readonly string[], env: Environment): View {
  const real = (paths: readonly string[]): string[] => paths.filter(existsSync).map((path) => realpathSync(path));
  const personal = real([...PERSONAL, homeFolder(env), stateFolder(env), project]).filter((path) => path !== "/");
  const onPath = (env.PATH ?? "").split(":").filter((folder) => folder.startsWith("/"));
  const programs = [...onPath, dirname(process.execPath)].flatMap((folder) =>
    basename(folder) === "bin" ? [folder, join(folder, "../lib")] : [folder],
  );
  const code = [...named, ...AMBIT_PARTS.map((part) => join(INSTALL_FOLDER, part))];
  const certificates = CERTIFICATE_VARIABLES.flatMap((name) => env[name] || []);
  const packages = [...onPath, ...code, ...real(code)].flatMap(packagesAbove);
  const opensNoneWhole = (path: string): boolean => !personal.some((folder) => isWithin(folder, realpathSync(path)));
  const needed = [...programs, ...certificates, ...code, ...packages].filter(existsSync).filter(opensNoneWhole);
  const hidden = outermost(personal);
  const wanted = [...needed, ...shared];
  const isHidden = (path: string): boolean => hidden.some((folder) => isWithin(path, folder) || isWithin(folder, path));
  return { hidden, shown: outermost([...wanted, ...real(wanted)].filter(isHidden)) };
}

/** The outer sandbox around `tempRoot`, from which only these `ports` of the machine's loopback can be reached. */
export async function openAgentSandbox(tempRoot: string, view: View, ports: readonly number[]): Promise<AgentSandbox> {
  const sandbox = outerSandbox(tempRoot);
  if (!sandbox) throw new AmbitError(NO_SANDBOX);
  const folder = join(tempRoot, "ports");
  mkdirSync(folder);
  const ends = ports.map((port) => endpointsOf(folder, port));
  const relays = await Promise.all(ends.map(({ file, loopback }) => relay(file, loopback)));
  return {
    prefix: [
      ...sandbox,
      ...view.hidden.flatMap((path) => ["--tmpfs", path]),
      ...view.shown.flatMap((path) => ["--ro-bind", path, path]),
      ...["--bind", tempRoot, tempRoot],
      ...[process.execPath, "--no-warnings", join(INSTALL_FOLDER, "dist/offline.cjs"), folder, JSON.stringify(ports)],
    ],
    close() {
      for (const server of relays) server.close();
    },
  };
}
