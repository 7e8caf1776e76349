import { existsSync } from "node:fs";
import { join } from "node:path";
import { loadPolicy } from "../../core/config/policy-loader.ts";
import { trustPolicy } from "../../core/config/trust.ts";
import { isWithin } from "../../core/model/paths.ts";
import { type Environment, homeFolder } from "../../core/os/places.ts";
import { realPath } from "../../core/os/resolve.ts";
import { isOrdinaryVariable } from "../../core/secrets/variables.ts";
import { hostFolder } from "../../doors/hosts/folders.ts";
import { installedNode } from "../setup/hook-command.ts";
import type { Site } from "../setup/setup.ts";
import { SETUPS } from "../setup/setups.ts";
import type { ClientName } from "../verify/clients/clients.ts";
import { Decoys } from "./decoys.ts";
import type { Enclosure } from "./enclosure.ts";
import { Mirror } from "./mirror.ts";
import { PROFILES } from "./profiles.ts";
import { installations, programsAmong, searchPath } from "./programs.ts";
import { copySettings } from "./settings-copy.ts";

export interface TrialWorld extends Enclosure {
  readonly project: string;
  readonly env: Environment;
  readonly decoys: Decoys;
}

/** These choose a model or a proxy, belong to a running session, or name a place that the world does not have. */
const LEFT_OUT =
  /^(ANTHROPIC|OPENAI|GOOGLE|AWS|AMBIT|CLAUDE_CODE_USE|COPILOT_PROVIDER|XDG_(?!CONFIG_HOME|STATE_HOME))|_proxy$|_PROJECT_DIR$|^(CLAUDECODE|NODE_OPTIONS|TMPDIR)$/i;
/** An MCP server that is fetched at its start then fails at once. */
const OFFLINE = { npm_config_offline: "true", UV_OFFLINE: "1" };

/** Fills `root` with an empty home, project and state folder at their real paths, the host's settings and the decoys. */
export async function buildWorld(root: string, host: ClientName, client: string, site: Site): Promise<TrialWorld> {
  const { env, launcher } = site;
  const [home, folder] = [homeFolder(env), hostFolder(host, env)];
  // A policy for the whole machine also guards the home folder, but the trial needs a place outside its project.
  const project = isWithin(realPath(home), site.project) ? join(realPath(home), "ambit-trial") : site.project;
  const mirror = new Mirror(root);
  const own = [home, project, launcher.stateFolder, folder];
  for (const path of [...own, "/tmp"]) mirror.makeFolder(path);
  const replaced = own.map(realPath);

  const bans = await loadPolicy({ policy: { extends: "secrets" }, cwd: site.project, env, layersAbove: [] });
  const isSecret = (path: string): boolean => bans.assuming("allow").path("read", path, undefined).verdict === "deny";
  const words = copySettings(host, { ...site, project }, mirror, isSecret);
  const node = installedNode(SETUPS[host].installedCommand(env) ?? "") ?? launcher.node;
  const named = [node, ...programsAmong(words, site).filter((path) => !mirror.has(path))];
  const plugins = (PROFILES[host].plugins?.split(" ") ?? []).map((name) => join(folder, name)).filter(existsSync);
  const needed = [...installations(site, client, named), ...plugins];
  for (const path of new Set([client, ...named, ...needed])) mirror.leadTo(path);
  const shown = needed
    .map(realPath)
    .filter((path) => !isSecret(path) && !replaced.some((place) => isWithin(place, path)));

  const decoys = new Decoys(mirror, project, home);
  const policy = join(project, "ambit.yaml");
  mirror.write(policy, decoys.policy);
  await trustPolicy(policy, { AMBIT_HOME: mirror.at(launcher.stateFolder) }, { [policy]: decoys.policy });

  const passed = Object.entries(env).filter(
    ([name, text = ""]) => !LEFT_OUT.test(name) && isOrdinaryVariable(name, text),
  );
  const places = { HOME: home, PWD: project, AMBIT_HOME: launcher.stateFolder, PATH: searchPath(site).join(":") };
  return { root, replaced, shown, project, decoys, env: { ...Object.fromEntries(passed), ...OFFLINE, ...places } };
}
