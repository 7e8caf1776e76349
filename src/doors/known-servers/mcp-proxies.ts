import { join } from "node:path";
import { sweepLeases, takeLease } from "../../core/os/lease.ts";
import { readStored, writeStored } from "../../core/state/json-file.ts";
import { MCP_PROXIES } from "../../core/state/layout.ts";

/** A server that `ambit mcp` guards for one host in one project. */
export interface Proxied {
  readonly server: string;
  /** The proxy gives the name that its client sent, which starts with the hook's name for that host. */
  readonly host: string;
  readonly project: string;
}

const folderIn = (stateFolder: string): string => join(stateFolder, MCP_PROXIES.path);

/** Tells hooks that this process asks and records for a server. Gives the function that takes that back. */
export function announceProxy(stateFolder: string, proxied: Proxied): () => void {
  const file = join(folderIn(stateFolder), `${process.pid}-${Date.now()}.json`);
  const lease = takeLease(file);
  writeStored(file, MCP_PROXIES.version, proxied);
  return () => lease?.end();
}

/** Whether a call that a hook sees will also pass a running proxy, which then is the one to ask. */
export function isProxied(stateFolder: string, { server, host, project }: Proxied): boolean {
  return sweepLeases(folderIn(stateFolder), ".json").some((file) => {
    const proxy = readStored<Proxied>(file, MCP_PROXIES.version);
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
