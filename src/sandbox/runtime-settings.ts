import type { SandboxRuntimeConfig } from "@anthropic-ai/sandbox-runtime";
import type { BoundTree } from "./view/mounts.ts";
import type { NamedEntry } from "./view/plan.ts";

/** What macOS itself needs to start a program. */
const MAC_PATHS = ["/dev", "/System", "/Library", "/private/etc", "/private/var/db", "/private/var/select"];

interface OwnFolders {
  readonly call: string;
  readonly others: readonly string[];
  /** The runtime's own, which the command may only see. */
  readonly sockets: string;
}

/** A view as `@anthropic-ai/sandbox-runtime` takes it. */
export function runtimeSettings(
  trees: readonly BoundTree[],
  loans: readonly NamedEntry[],
  { call, others, sockets }: OwnFolders,
  proxyPort: number,
): SandboxRuntimeConfig {
  // With no mounts there is no need of copies: a rule can name an entry that does not exist yet.
  const own = [call, ...others];
  const lent = loans.map(({ path }) => path);
  return {
    filesystem: {
      denyRead: ["/", ...trees.flatMap(({ hidden }) => hidden.map(({ path }) => asBan(path)))],
      allowRead: [
        ...trees.map(({ root }) => root),
        ...lent,
        ...own,
        sockets,
        ...(process.platform === "darwin" ? MAC_PATHS : []),
      ],
      allowWrite: [...trees.flatMap(({ root, writable }) => (writable ? root : [])), ...lent, ...own],
      denyWrite: trees.flatMap(({ frozen }) => frozen.map(asBan)),
    },
    // Both kinds of traffic go to Ambit's proxy, so the runtime's own lists decide nothing.
    network: {
      allowedDomains: [],
      deniedDomains: [],
      httpProxyPort: proxyPort,
      socksProxyPort: proxyPort,
      allowUnixSockets: [call],
    },
  };
}

/** The runtime reads a name like `[id]` as a glob that does not match itself. A wider ban is the safe way out. */
function asBan(path: string): string {
  return path.replace(/[*[\]]/g, "?");
}
