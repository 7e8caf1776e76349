import type { SandboxRuntimeConfig } from "@anthropic-ai/sandbox-runtime";
import type { BoundTree } from "./view/mounts.ts";
import type { Loan } from "./view/plan.ts";

/** What macOS itself needs to start a program. */
const MAC_PATHS = ["/dev", "/System", "/Library", "/private/etc", "/private/var/db", "/private/var/select"];

/** A view as `@anthropic-ai/sandbox-runtime` takes it. `own` are the folders that the command has for itself. */
export function runtimeSettings(
  trees: readonly BoundTree[],
  loans: readonly Loan[],
  own: readonly string[],
  proxyPort: number,
): SandboxRuntimeConfig {
  // With no mounts there is no need of copies: a rule can name an entry that does not exist yet.
  const lent = loans.map(({ path }) => path);
  return {
    filesystem: {
      denyRead: ["/", ...trees.flatMap(({ hidden }) => hidden.map(({ path }) => path))],
      allowRead: [
        ...trees.map(({ root }) => root),
        ...lent,
        ...own,
        ...(process.platform === "darwin" ? MAC_PATHS : []),
      ],
      allowWrite: [...trees.flatMap(({ root, writable }) => (writable ? root : [])), ...lent, ...own],
      denyWrite: trees.flatMap(({ frozen }) => frozen),
    },
    // Both kinds of traffic go to Ambit's proxy, so the runtime's own lists decide nothing.
    network: {
      allowedDomains: [],
      deniedDomains: [],
      httpProxyPort: proxyPort,
      socksProxyPort: proxyPort,
      allowUnixSockets: own.slice(0, 1),
    },
  };
}
