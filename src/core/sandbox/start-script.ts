import { existsSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { unlessThrown } from "../model/errors.ts";
import { reachableEntry } from "../os/entries.ts";
import { withPinnedFolderUnchecked } from "../os/pinned.ts";
import { PROXY_VARIABLES, variablesFor, withPreload, withStandIns } from "./environment.ts";
import { gitAttributeSteps } from "./git-attributes.ts";
import { movedInto, type Store } from "./mounts/stores.ts";
import { trustVariables } from "./net/trust.ts";
import { exportStep, withPrelude } from "./script.ts";
import type { Workload } from "./workload.ts";

/**
 * Each project's private folder would have npm and pip look for newer versions of themselves again. And no hard link
 * leads from a store into the project, so uv would warn before it copies.
 */
const QUIET = { npm_config_update_notifier: "false", PIP_DISABLE_PIP_VERSION_CHECK: "1", UV_LINK_MODE: "copy" };

/** The script's name in the call's folder. */
export const START_SCRIPT = "start";

const LOOPBACK = "localhost,127.0.0.1,::1";

/** One of Ambit's folders: its path on the host, and its path in the sandbox. */
export interface MappedFolder {
  readonly real: string;
  readonly seenAs: string;
}

export interface StartOptions {
  readonly call: MappedFolder;
  /** The stores that the command could not write in, and the private folder that they are moved to. */
  readonly blocked: readonly Store[];
  readonly cache: MappedFolder;
  readonly temp: string | undefined;
  /** A word for bash that gives the proxy's URL. */
  readonly proxy: string;
  /** The certificate of the proxy's authority, where it may open TLS. */
  readonly authority?: string;
  /** Connections to the loopback are decided without the proxy, and then fail just as they do outside. */
  readonly isLoopbackDirect?: boolean;
  /** The script that makes Node's `fetch` use the proxy, where the command sees it. */
  readonly preload: string;
  /** The supervisor's bash statement, which must come first. */
  readonly firstStep?: string;
  /** Bash statements that come before the command. */
  readonly steps: readonly string[];
}

/** Writes the script that sets a command's environment and runs it, and gives its path as the command sees it. */
export function writeStartScript(
  workload: Workload,
  { call, blocked, cache, temp, proxy, isLoopbackDirect, authority, preload, firstStep, steps }: StartOptions,
): string {
  const { policy } = workload.gate;
  const given = { ...variablesFor(workload.gate).passed, ...withStandIns(workload.variables, workload.gate) };
  const own = { ...given, ...trustVariables(authority, workload, call, given) };
  const cargo = blocked.find(({ variable }) => variable === "CARGO_HOME");
  if (cargo) linkCargoSettings(join(cache.real, "cargo_home"), cargo.path);
  const variables = {
    HOME: policy.home,
    ...(temp && { TMPDIR: temp }),
    ...QUIET,
    ...(isLoopbackDirect && { no_proxy: LOOPBACK, NO_PROXY: LOOPBACK }),
    ...own,
    ...movedInto(
      cache.seenAs,
      blocked.filter(({ variable }) => !(variable in workload.variables)),
      own,
    ),
    NODE_OPTIONS: withPreload(preload, own.NODE_OPTIONS),
    AMBIT_CALL: call.seenAs,
  };
  const proxyStep = `export ${PROXY_VARIABLES.map((name) => `${name}=${proxy}`).join(" ")}`;
  writeFileSync(
    join(call.real, START_SCRIPT),
    withPrelude(
      [
        ...(firstStep ? [firstStep] : []),
        exportStep(variables),
        proxyStep,
        ...gitAttributeSteps(workload, call),
        ...steps,
      ],
      workload.script,
    ),
  );
  return join(call.seenAs, START_SCRIPT);
}

/** Cargo has one variable for its downloads and its settings. The symlink resolves only if they may be read. */
function linkCargoSettings(moved: string, usual: string): void {
  for (const name of ["config.toml", "credentials.toml"]) {
    if (!existsSync(join(usual, name)) || reachableEntry(join(moved, name))) continue;
    unlessThrown(() =>
      withPinnedFolderUnchecked(moved, (folder) => symlinkSync(join(usual, name), folder.at(name)), { create: true }),
    );
  }
}
