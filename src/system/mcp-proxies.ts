import { existsSync, readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { readStored, writeStored } from "./json-file.ts";

const VERSION = 1;

/** A server that `ambit mcp` guards for one host in one project. */
export interface Proxied {
  readonly server: string;
  /** The proxy gives the name that its client sent, which starts with the hook's name for that host. */
  readonly host: string;
  readonly project: string;
}

const folderIn = (stateFolder: string): string => join(stateFolder, "mcp/running");

/** Tells hooks that this process asks and records for a server. Gives the function that takes that back. */
export function announceProxy(stateFolder: string, proxied: Proxied): () => void {
  const file = join(folderIn(stateFolder), `${process.pid}.json`);
  writeStored(file, VERSION, proxied);
  return () => rmSync(file, { force: true });
}

/** Whether a call that a hook sees will also pass a running proxy, which then is the one to ask. */
export function isProxied(stateFolder: string, { server, host, project }: Proxied): boolean {
  const folder = folderIn(stateFolder);
  if (!existsSync(folder)) return false;
  return readdirSync(folder).some((name) => {
    if (!name.endsWith(".json")) return false;
    const file = join(folder, name);
    if (!isRunning(Number.parseInt(name, 10))) {
      rmSync(file, { force: true });
      return false;
    }
    const proxy = readStored<Proxied>(file, VERSION);
    return (
      proxy?.project === project &&
      asInToolNames(proxy.server) === asInToolNames(server) &&
      asInToolNames(proxy.host).toLowerCase().startsWith(asInToolNames(host))
    );
  });
}

/** Hosts replace punctuation in a server's name before they make it part of a tool's. */
function asInToolNames(name: string): string {
  return name.replace(/\W/g, "_");
}

function isRunning(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch {
    return false;
  }
}
