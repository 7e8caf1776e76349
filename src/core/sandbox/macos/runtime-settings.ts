import { join } from "node:path";
import type { SandboxRuntimeConfig } from "@anthropic-ai/sandbox-runtime";
import { INSTALL_FOLDER } from "../../os/places.ts";
import { linkText, locate } from "../../os/resolve.ts";
import type { BoundTree } from "../mounts/mounts.ts";

/** What macOS itself needs to start a program. */
const MAC_PATHS = ["/dev", "/System", "/Library", "/private/etc", "/private/var/db", "/private/var/select"];
/** Each is a symlink into `/private`. */
const MAC_LINKS = ["/etc", "/var", "/tmp"];

/** Apple's git, make and cc pass each call on to Xcode, and Homebrew's bash loads libraries of other formulae. */
export const MAC_TOOLCHAINS: readonly string[] = [
  "/var/select/developer_dir",
  "/Applications/Xcode.app",
  ...["bin", "opt", "Cellar"].map((name) => `/opt/homebrew/${name}`),
];

/** The runtime starts `env` and `which` outside the sandbox, so the system's own must come first. */
export const RUNTIME_PATH = "/usr/bin:/bin:/usr/local/bin";

export interface RuntimeView {
  readonly trees: readonly BoundTree[];
  /** Paths that lead into the trees through symlinks. */
  readonly links: readonly string[];
  /** Ambit's folders for the command, where it may write and have Unix sockets. */
  readonly own: readonly string[];
  /** The runtime's own folder, which the command may only see. */
  readonly sockets: string;
  readonly proxyPort: number;
  /** Whether the policy or a person lets it reach any host. */
  readonly hasNetwork: boolean;
}

/** The words that run `command`, which is text for bash, under the runtime. `settings` is a file. */
export function underRuntime(library: string, settings: string, bash: string, command: string): string[] {
  return [process.execPath, join(INSTALL_FOLDER, "dist/runtime-launcher.cjs"), library, settings, bash, command];
}

/** A view as `@anthropic-ai/sandbox-runtime` takes it. */
export function runtimeSettings({
  trees,
  links,
  own,
  sockets,
  proxyPort,
  hasNetwork,
}: RuntimeView): SandboxRuntimeConfig {
  const onMac = process.platform === "darwin" ? [...MAC_PATHS, ...[...MAC_LINKS, ...links].flatMap(linksOn)] : [];
  return {
    filesystem: {
      denyRead: ["/", ...trees.flatMap(({ hidden }) => hidden.map(({ path }) => asBan(path)))],
      allowRead: [...trees.map(({ root }) => root), ...own, sockets, ...onMac],
      allowWrite: [...trees.flatMap(({ root, writable }) => (writable ? root : [])), ...own],
      denyWrite: trees.flatMap(({ frozen }) => frozen.map(asBan)),
    },
    // Both kinds of traffic go to Ambit's proxy, so the runtime's own lists decide nothing.
    network: {
      allowedDomains: [],
      deniedDomains: [],
      httpProxyPort: proxyPort,
      socksProxyPort: proxyPort,
      allowUnixSockets: [...own],
    },
    // `allowPty` would let a command read the user's other terminals.
    // Go checks certificates through trustd. That fetches the addresses in a certificate, past the proxy.
    enableWeakerNetworkIsolation: hasNetwork,
  };
}

/** Seatbelt checks each symlink that it follows, then the real path. So allowing a symlink opens nothing behind it. */
function linksOn(path: string): string[] {
  const links: string[] = [];
  const note = (entry: string): string | undefined => {
    const text = linkText(entry);
    if (text !== undefined) links.push(entry);
    return text;
  };
  locate(path, { plannedLink: note });
  return links;
}

/** The runtime reads a name like `[id]` as a glob that does not match itself. A wider ban is the safe way out. */
function asBan(path: string): string {
  return path.replace(/[*[\]]/g, "?");
}
