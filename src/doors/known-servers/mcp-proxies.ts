import { existsSync, readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { tryLock } from "../../core/os/lock.ts";
import { readStored, writeStored } from "../../core/state/json-file.ts";

const VERSION = 1;

/** A server that `ambit mcp` guards for one host in one project. */
export interface Proxied {
  readonly server: string;
  /** The proxy gives the name that its client sent, which starts with the hook's name for that host. */
  readonly host: string;
  readonly project: string;
}

const folderIn = (stateFolder: string): string => join(stateFolder, "mcp/running");

const lockOf = (file: string): string => `${file}.lock`;

/** Tells hooks that this process asks and records for a server. Gives the function that takes that back. */
export function announceProxy(stateFolder: string, proxied: Proxied): () => void {
  const file = join(folderIn(stateFolder), `${process.pid}-${Date.now()}.json`);
  const unlock = tryLock(lockOf(file));
  writeStored(file, VERSION, proxied);
  return () => {
    remove(file);
    unlock?.();
  };
}

/** Whether a call that a hook sees will also pass a running proxy, which then is the one to ask. */
export function isProxied(stateFolder: string, { server, host, project }: Proxied): boolean {
  const folder = folderIn(stateFolder);
  const names = existsSync(folder) ? readdirSync(folder).filter((name) => name.endsWith(".json")) : [];
  return names.some((name) => {
    const proxy = stillRunning(join(folder, name));
    return (
      proxy?.project === project &&
      asInToolNames(proxy.server) === asInToolNames(server) &&
      asInToolNames(proxy.host).toLowerCase().startsWith(asInToolNames(host))
    );
  });
}

/** Judged by its file lock, because the pid of a killed process may have been reused. */
function stillRunning(file: string): Proxied | undefined {
  const unlock = tryLock(lockOf(file));
  if (!unlock) return readStored<Proxied>(file, VERSION);
  remove(file);
  unlock();
  return undefined;
}

function remove(file: string): void {
  for (const each of [file, lockOf(file)]) rmSync(each, { force: true });
}

/** Hosts replace punctuation in a server's name before they make it part of a tool's. */
function asInToolNames(name: string): string {
  return name.replace(/\W/g, "_");
}
