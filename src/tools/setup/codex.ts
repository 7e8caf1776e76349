import { spawn } from "node:child_process";
import { createHash } from "node:crypto";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { stringify } from "smol-toml";
import type { Fields } from "../../core/model/fields.ts";
import { realPath } from "../../core/os/resolve.ts";
import { valueAt } from "../../doors/hosts/fields.ts";
import { HOOK_SCRIPT_NAME, hookFile, hostFolder } from "../../doors/hosts/folders.ts";
import { rewrittenPrefixes } from "../../doors/hosts/rewrite.ts";
import { readJsonc } from "../../doors/settings/jsonc.ts";
import { readText } from "../../doors/settings/settings-file.ts";
import { parseToml } from "../../doors/settings/toml.ts";
import { claudeStylePayload } from "./claude-style.ts";
import { HOST_TIMEOUT_SECONDS } from "./hook-command.ts";
import { jsonHooks, ownEntries } from "./json-hooks.ts";
import type { HostSetup, Site } from "./setup.ts";

const ANSWER_MS = 15_000;

/** The events as Codex names them in a hook's trust. */
const EVENTS = { PreToolUse: "pre_tool_use", PermissionRequest: "permission_request", Stop: "stop" } as const;

/** Codex hashes an entry with its keys in this order. */
const entryFor = (command: string, event = "PreToolUse"): Fields => ({
  command,
  ...(event === "PreToolUse" && { onFailure: "block" }),
  timeout: HOST_TIMEOUT_SECONDS,
  type: "command",
});

const hooks = jsonHooks("codex", {
  isGrouped: true,
  entries: (command, atTurnEnd) => ({
    PreToolUse: entryFor(command),
    // It lets the model type into a running command.
    PermissionRequest: entryFor(command, "PermissionRequest"),
    Stop: entryFor(atTurnEnd, "Stop"),
  }),
});
const configFile = ({ env }: Site): string => join(hostFolder("codex", env), "config.toml");
const rulesFile = ({ env }: Site): string => join(hostFolder("codex", env), "rules/ambit.rules");

export const codexSetup: HostSetup = {
  programs: ["codex"],
  ifHookDies: "refuses",
  installedCommand: hooks.installedCommand,
  readingPayload: claudeStylePayload("PreToolUse", "view_image", "path"),

  install(plan, site) {
    hooks.install(plan, site);
    for (const trust of trustFor(plan.read, site)) {
      const config = plan.read(configFile(site));
      if (valueAt(readToml(config, site), "hooks", "state", trust.key, "trusted_hash") === trust.hash) continue;
      const others = withoutTrust(config ?? "", trust.key);
      const table = stringify({ hooks: { state: { [trust.key]: { trusted_hash: trust.hash } } } }).trim();
      const after = `${others}${others && "\n"}${table}\n`;
      readToml(after, site);
      plan.write("codex", configFile(site), others.includes("\r\n") ? after.replace(/\r?\n/g, "\r\n") : after);
    }
    const rule = [
      "# Written by `ambit init`. Commands that Ambit's hook has passed run in Ambit's sandbox, which cannot start",
      "# inside Codex's. Without a ticket from the hook, this runs nothing.",
      ...rewrittenPrefixes(site.launcher).map(
        (words) => `prefix_rule(pattern = ${JSON.stringify(words)}, decision = "allow")`,
      ),
    ];
    plan.write("codex", rulesFile(site), `${rule.join("\n")}\n`);
  },

  remove(plan, site) {
    for (const trust of trustFor(readText, site).reverse()) {
      const config = plan.read(configFile(site));
      if (config !== undefined) plan.write("codex", configFile(site), withoutTrust(config, trust.key));
    }
    hooks.remove(plan, site);
    plan.write("codex", rulesFile(site), undefined);
  },

  async inspect(site, willBeTried) {
    const features = readToml(readText(configFile(site)), site).features;
    if ([valueAt(features, "hooks"), valueAt(features, "codex_hooks")].includes(false)) {
      return { problems: [`Hooks are turned off under [features] in ${configFile(site)}. Remove that line.`] };
    }
    if (willBeTried) return {};
    const listed = await hooksListedByCodex(site);
    if (!listed) return { notes: ["Codex could not be asked whether it trusts the hook."] };
    const own = listed.find(({ command }) => String(command).includes(HOOK_SCRIPT_NAME));
    const isRun = own?.enabled === true && own.trustStatus === "trusted";
    return isRun ? {} : { problems: ["Codex skips the hook. Trust and enable it with /hooks in Codex."] };
  },
};

/** Codex silently skips a hook unless its settings hold the hook's hash, under a key made of the hook's place. */
function trustFor(read: typeof readText, { env }: Site): { key: string; hash: string }[] {
  const file = hookFile("codex", env);
  const settings = readJsonc(read(file), file);
  return Object.entries(EVENTS).flatMap(([event, name]) => {
    const [path] = ownEntries(settings, ["hooks", event]);
    if (!path) return [];
    const entry = { async: false, ...entryFor(String(valueAt(settings, ...path, "command")), event) };
    const matcher = valueAt(settings, ...path.slice(0, 3), "matcher");
    const identity = JSON.stringify({ event_name: name, hooks: [entry], matcher });
    const source = env.CODEX_HOME ? join(realPath(hostFolder("codex", env)), "hooks.json") : file;
    return {
      key: `${source}:${name}:${path[2]}:${path[4]}`,
      hash: `sha256:${createHash("sha256").update(identity).digest("hex")}`,
    };
  });
}

/** Cuts out one table as text, so that the rest of the file keeps its comments and layout. */
function withoutTrust(config: string, key: string): string {
  const header = `[hooks.state.${JSON.stringify(key)}]`;
  const start = config.indexOf(header);
  if (start < 0) return config;
  const rest = config.slice(start + header.length).replace(/^.*\r?\n?(?:[ \t]*\w+[ \t]*=.*\r?\n?)*/, "");
  return config.slice(0, start).replace(/(?<=\n)\r?\n$/, "") + rest;
}

function readToml(text: string | undefined, site: Site): Fields {
  return parseToml(text, `${configFile(site)} cannot take the hook's trust. Correct it first.`);
}

/** Asks Codex itself, because only it can say that its way of hashing is still the one above. */
async function hooksListedByCodex({ project, env }: Site): Promise<Fields[] | undefined> {
  const server = spawn("codex", ["app-server"], {
    env,
    stdio: ["pipe", "pipe", "ignore"],
    signal: AbortSignal.timeout(ANSWER_MS),
  });
  server.on("error", () => {});
  const requests = [
    { id: 1, method: "initialize", params: { clientInfo: { name: "ambit", version: "1" } } },
    { method: "initialized" },
    { id: 2, method: "hooks/list", params: { cwds: [project] } },
  ];
  server.stdin.on("error", () => {}).write(requests.map((request) => `${JSON.stringify(request)}\n`).join(""));
  try {
    for await (const line of createInterface({ input: server.stdout })) {
      const message = JSON.parse(line);
      if (message.id === 2) return valueAt(message, "result", "data", 0, "hooks") as Fields[] | undefined;
    }
  } catch {
    // Whatever is called `codex` here does not speak this protocol.
  } finally {
    server.stdin.end();
    server.kill();
  }
  return undefined;
}
