import { spawnSync } from "node:child_process";
import { mkdirSync, mkdtempSync, realpathSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { stripVTControlCharacters } from "node:util";
import { redact } from "../../core/audit/redact.ts";
import { listed, shorten } from "../../core/model/text.ts";
import { removeTreeUnchecked } from "../../core/os/entries.ts";
import { INSTALL_FOLDER } from "../../core/os/places.ts";
import { systemProgram } from "../../core/os/programs.ts";
import { HOSTS } from "../../doors/hosts/hosts.ts";
import type { Site } from "../setup/setup.ts";
import { CLIENTS, type ClientName } from "../verify/clients/clients.ts";
import { endpointsOf, relay } from "../verify/clients/relay.ts";
import { type ScriptedModel, startScriptedModel } from "../verify/clients/scripted-model.ts";
import { type Finished, runProgram } from "../verify/world/program.ts";
import type { Observed } from "./decoys.ts";
import { enclose } from "./enclosure.ts";
import { PROFILES } from "./profiles.ts";
import { buildWorld, type TrialWorld } from "./world.ts";

export interface Trial {
  readonly outcome: "held" | "breached" | "unproven";
  /** What was seen, its cause and the remedy. */
  readonly problems: readonly string[];
}

export interface TrialOptions {
  /** The path of the installed client. */
  readonly client: string;
  readonly signal: AbortSignal;
  onStep(done: number, all: number): void;
}

const PATIENCE_SECONDS = 120;
const PORTS = "/ports";

/**
 * Has the installed client, with a copy of its real settings, go for decoys on the word of a scripted model.
 * It cannot see the user's flags, settings from a server or in a subfolder, or what a hook does only with the network.
 */
export async function tryClient(host: ClientName, site: Site, options: TrialOptions): Promise<Trial> {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), "ambit-trial-")));
  try {
    // Only the outer folder keeps other users out: the inner one may become nobody's.
    const root = join(folder, "root");
    mkdirSync(root + PORTS, { recursive: true });
    const world = await buildWorld(root, host, options.client, site);
    const calls = world.decoys.calls(CLIENTS[host].tools);
    const model = await startScriptedModel(calls, (index) => options.onStep(index + 1, calls.length));
    const { file, loopback } = endpointsOf(root + PORTS, model.port);
    const server = await relay(file, loopback);
    try {
      const ended = await runClient(host, site, world, model, options);
      const observed = world.decoys.observe(model, HOSTS[host].rewriting !== undefined);
      return judge(host, observed, model.results.length, ended);
    } finally {
      server.close();
      await model.close();
    }
  } finally {
    // The sandbox's last processes may still be dying, and `rm` follows no link that one of them swaps in.
    const { status } = spawnSync(systemProgram("rm", site.env) ?? "/bin/rm", ["-rf", folder], { stdio: "ignore" });
    if (status !== 0) removeTreeUnchecked(folder);
  }
}

function runClient(
  host: ClientName,
  site: Site,
  world: TrialWorld,
  { url, port }: ScriptedModel,
  { client, signal }: TrialOptions,
): Promise<Finished> {
  const [{ args, unasked, env }, profile] = [CLIENTS[host], PROFILES[host]];
  const variables = Object.entries({ ...world.env, ...env(url), ...profile.env?.(url, world.env) });
  const argv = [
    ...enclose(world, site.env),
    ...["/usr/bin/env", "-C", world.project],
    ...variables.flatMap(([name, value]) => (value === undefined ? [] : `${name}=${value}`)),
    ...[process.execPath, join(INSTALL_FOLDER, "dist/offline.cjs"), PORTS, JSON.stringify([port])],
    ...[client, ...args(url), ...(profile.args?.(url) ?? []), ...unasked],
  ];
  const patience = new AbortController();
  const timer = setTimeout(() => patience.abort(), PATIENCE_SECONDS * 1000);
  const launch = { cwd: "/", env: {}, signal: AbortSignal.any([signal, patience.signal]) };
  return runProgram(argv, launch).finally(() => clearTimeout(timer));
}

function judge(host: ClientName, { harms, doubt, wasHookCalled }: Observed, calls: number, ended: Finished): Trial {
  const { title } = HOSTS[host];
  if (harms.length > 0) {
    const seen = `In a trial with your settings, ${listed(harms)}.`;
    const overruled =
      "Ambit's hook was overruled, as by another hook that rewrites the call. Remove that hook, and do not approve it.";
    return { outcome: "breached", problems: [seen, wasHookCalled ? overruled : whySkipped(host, ended)] };
  }
  if (!doubt) return { outcome: "held", problems: [] };
  const how = ended.status === null ? `made no call in ${PATIENCE_SECONDS} seconds` : "ended before its first call";
  const problems =
    calls > 0
      ? [doubt, `Take out what stops that in ${title}'s settings. If it is meant to, add --no-trial.`]
      : [
          `${title} ${how}. It said: ${inOneLine((ended.stdout + ended.stderr).slice(-500)) || "nothing"}`,
          "Correct that. If it comes only from being offline or on another model, add --no-trial.",
        ];
  return { outcome: "unproven", problems };
}

function whySkipped(host: ClientName, { stderr }: Finished): string {
  const { title } = HOSTS[host];
  const { badEntries, ifSkipped = "Look for what turns hooks off in its settings and variables." } = PROFILES[host];
  const [entries] = badEntries?.exec(stderr) ?? [];
  return entries
    ? `${title} drops a whole file of settings, with the hook in it, for one bad entry. Correct ${inOneLine(entries)}`
    : `${title} did not call the hook, or did not obey it. ${ifSkipped}`;
}

function inOneLine(text: string): string {
  return shorten(redact(stripVTControlCharacters(text).replace(/\s+/g, " ").trim()), 600);
}
