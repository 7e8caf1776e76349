import { existsSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { unlessThrown } from "../model/errors.ts";
import { reachableEntry } from "../os/entries.ts";
import { withPinnedFolderUnchecked } from "../os/pinned.ts";
import { cacheVariables, PROXY_VARIABLES, passedVariables, registrySettings, withPreload } from "./environment.ts";
import { gitAttributeSteps } from "./git-attributes.ts";
import type { MountPlan } from "./mounts/mount-plan.ts";
import { exportStep, withPrelude } from "./script.ts";
import type { Workload } from "./workload.ts";

/** One of Ambit's folders: its path on the host, and its path in the sandbox. */
export interface MappedFolder {
  readonly real: string;
  readonly seenAs: string;
}

export interface StartOptions {
  readonly call: MappedFolder;
  readonly cache: MappedFolder;
  readonly temp: string | undefined;
  /** A word for bash that gives the proxy's URL. */
  readonly proxy: string;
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
  view: MountPlan,
  { call, cache, temp, proxy, preload, firstStep, steps }: StartOptions,
): string {
  const { policy, env } = workload.gate;
  const own = { ...passedVariables(env, policy.settings.sandbox.env), ...workload.variables };
  const settings = registrySettings(policy.home, (file) => view.reading.allows(file, false)).map(
    ({ variable, text }) => {
      writeFileSync(join(call.real, variable), text);
      return [variable, join(call.seenAs, variable)];
    },
  );
  linkCargoSettings(cache.real, join(env.CARGO_HOME ?? join(policy.home, ".cargo"), "config.toml"));
  const variables = {
    HOME: policy.home,
    ...(temp && { TMPDIR: temp }),
    ...cacheVariables(cache.seenAs),
    ...Object.fromEntries(settings),
    ...own,
    NODE_OPTIONS: withPreload(preload, own.NODE_OPTIONS),
    AMBIT_CALL: call.seenAs,
  };
  const proxyStep = `export ${PROXY_VARIABLES.map((name) => `${name}=${proxy}`).join(" ")}`;
  writeFileSync(
    join(call.real, "start"),
    withPrelude(
      [
        ...(firstStep ? [firstStep] : []),
        exportStep(variables),
        proxyStep,
        ...gitAttributeSteps(workload, view, call),
        ...steps,
      ],
      workload.script,
    ),
  );
  return join(call.seenAs, "start");
}

/** Cargo has one variable for its downloads and its settings. The symlink resolves only if they may be read. */
function linkCargoSettings(cacheFolder: string, settings: string): void {
  if (!existsSync(settings) || reachableEntry(join(cacheFolder, "cargo/config.toml"))) return;
  unlessThrown(() =>
    withPinnedFolderUnchecked(join(cacheFolder, "cargo"), (folder) => symlinkSync(settings, folder.at("config.toml")), {
      create: true,
    }),
  );
}
