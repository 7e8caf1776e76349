import { execFile } from "node:child_process";
import { join } from "node:path";
import { messageOf } from "../../core/model/errors.ts";
import type { SandboxLevel } from "../../core/sandbox/level.ts";
import { newRecordId } from "../../core/state/ids.ts";
import { KEYS } from "../../core/state/layout.ts";
import { hookFile } from "../../doors/hosts/folders.ts";
import type { HostName } from "../../doors/hosts/host.ts";
import { HOSTS } from "../../doors/hosts/hosts.ts";
import { otherHooks } from "../../doors/hosts/other-hooks.ts";
import { PROBE_VARIABLE } from "../../doors/hosts/probe.ts";
import { HOST_TIMEOUT_SECONDS, installedNode } from "./hook-command.ts";
import { EditPlan } from "./plan.ts";
import type { HostSetup, Site } from "./setup.ts";
import { SETUPS } from "./setups.ts";
import { shownHook, type UnvouchedHook, unvouchedHooks } from "./vouching.ts";

export interface HostReport {
  readonly host: HostName;
  readonly settings: string;
  readonly installed: boolean;
  /** The installed command refused a probe, and neither the host's settings nor a trial speak against it. */
  readonly obeyed: boolean;
  /** For commands. What a host's own file tools do is always advisory. */
  readonly gives: "advisory" | "confined";
  readonly ifHookDies: HostSetup["ifHookDies"];
  /** The hooks beside Ambit's that are called before a command. */
  readonly otherHooks: readonly string[];
  /** No command runs until each of these is vouched for. */
  readonly unvouched: readonly UnvouchedHook[];
  readonly problems: readonly string[];
  readonly notes: readonly string[];
}

/** `isGuarded` says that a sound policy applies at the site, so that a probe can show something. */
export async function inspectHost(
  host: HostName,
  site: Site,
  level: SandboxLevel,
  isGuarded: boolean,
  willBeTried: boolean,
): Promise<HostReport> {
  const setup = SETUPS[host];
  const problems: string[] = [];
  let notes: readonly string[] = [];
  let others: readonly string[] = [];
  let unvouched: readonly UnvouchedHook[] = [];
  let command: string | undefined;
  try {
    command = setup.installedCommand(site.env);
    if (command) {
      const plan = new EditPlan();
      const launcher = { ...site.launcher, node: installedNode(command) ?? site.launcher.node };
      await setup.install(plan, { ...site, launcher });
      const stale = plan.edits.map(({ file }) => `${file} is not as this Ambit needs it. Run \`ambit init\`.`);
      const [failed, found] = await Promise.all([
        isGuarded ? probe(setup, command, site) : [],
        setup.inspect?.(site, willBeTried),
      ]);
      problems.push(...stale, ...failed, ...(found?.problems ?? []));
      notes = found?.notes ?? [];
      others = (await otherHooks(host, site)).map(shownHook);
      if (isGuarded && level !== "none") unvouched = await unvouchedHooks(host, site);
    }
  } catch (error) {
    problems.push(messageOf(error));
  }
  return {
    host,
    settings: hookFile(host, site.env),
    installed: command !== undefined,
    obeyed: command !== undefined && isGuarded && problems.length === 0,
    gives: HOSTS[host].rewriting && level !== "none" ? "confined" : "advisory",
    ifHookDies: setup.ifHookDies,
    otherHooks: others,
    unvouched,
    problems,
    notes,
  };
}

/**
 * Runs the installed command as the host would, on a read that no policy allows. A broken hook refuses too,
 * so the refusal must name the probe. Nothing is read: a hook only decides.
 */
function probe(setup: HostSetup, command: string, { project, env, launcher }: Site): Promise<string[]> {
  const name = `probe-${newRecordId()}`;
  const payload = setup.readingPayload(join(launcher.stateFolder, KEYS.path, name), project, name);
  return new Promise((settle) => {
    // A probe starts no resident process: one that an agent's first call starts shares that agent's namespaces.
    const options = { cwd: project, env: { ...env, [PROBE_VARIABLE]: "1" }, timeout: HOST_TIMEOUT_SECONDS * 1000 };
    const child = execFile("/bin/sh", ["-c", command], options, (error, stdout, stderr) => {
      const isRefused = !error && stdout.includes('"deny"') && stdout.includes(name);
      settle(
        isRefused ? [] : [`The hook did not refuse a probe as it should. It said: ${stdout + stderr || "nothing"}`],
      );
    });
    child.stdin?.on("error", () => {}).end(JSON.stringify(payload));
  });
}
