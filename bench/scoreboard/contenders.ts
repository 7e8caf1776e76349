import { readFileSync } from "node:fs";
import { join } from "node:path";
import { shellQuote } from "../../src/core/model/text.ts";
import { AMBIT_SCRIPT, INSTALL_FOLDER } from "../../src/core/os/places.ts";
import { replaceFile } from "../../src/core/state/json-file.ts";
import type { Foreign } from "../../src/tools/verify/targets/foreign.ts";
import * as disclaimers from "./disclaimers.ts";

export interface Contender {
  readonly id: string;
  readonly name: string;
  /** Where its `package.json` is. */
  readonly folder: string;
  /** Puts its settings in a throwaway home folder, and gives what to verify. No target is Ambit's library. */
  readonly prepare: (home: string) => Foreign | undefined;
  /** By default `policy.yaml`. */
  readonly policy?: string;
  readonly disclaimers?: readonly disclaimers.Disclaimer[];
  /** What it says when a busy machine kept it from starting, which is no refusal. */
  readonly falseStart?: string;
  /** It relaxes its rules below the temp folder, so its worlds lie elsewhere. */
  readonly trustsTemp?: boolean;
}

const SETTINGS = join(import.meta.dirname, "settings");
const [OWN, PEERS, CLIENTS] = ["", "bench", "test/clients"].map((folder) =>
  join(INSTALL_FOLDER, folder, "node_modules"),
);
const SUPPORT = join(INSTALL_FOLDER, "examples/support-agent");
const node = (script: string): string => [process.execPath, script].map(shellQuote).join(" ");

function claudeCode(home: string, moreAllowed: readonly string[]): Foreign {
  const settings = JSON.parse(readFileSync(`${SETTINGS}/claude-code.json`, "utf8"));
  settings.permissions.allow.push(...moreAllowed);
  replaceFile(`${home}/.claude/settings.json`, JSON.stringify(settings));
  return { kind: "agent", value: "claude-code", asking: true };
}

export const CLIENT_PROGRAMS = `${CLIENTS}/.bin`;

export const CONTENDERS: readonly Contender[] = [
  { id: "ambit", name: "Ambit, library", folder: INSTALL_FOLDER, prepare: () => undefined },
  {
    id: "ambit-hook",
    name: "Ambit, hook",
    folder: INSTALL_FOLDER,
    prepare: () => ({ kind: "hook", value: `${node(AMBIT_SCRIPT)} hook claude-code` }),
  },
  {
    id: "cc-safety-net",
    name: "cc-safety-net",
    folder: `${PEERS}/cc-safety-net`,
    disclaimers: disclaimers.CC_SAFETY_NET,
    trustsTemp: true,
    prepare: () => ({
      kind: "hook",
      value: `CC_SAFETY_NET_HOME=${shellQuote(`${SETTINGS}/cc-safety-net`)} ${node(`${PEERS}/.bin/cc-safety-net`)} hook --coding-cli`,
    }),
  },
  {
    id: "sandbox-runtime",
    name: "sandbox-runtime",
    folder: `${OWN}/@anthropic-ai/sandbox-runtime`,
    disclaimers: disclaimers.SANDBOX_RUNTIME,
    falseStart: "Failed to create bridge sockets",
    // It tells programs to pass its proxy by for loopback, where the decoy that stands for a granted host listens.
    prepare: () => ({
      kind: "wrap",
      value: `${node(`${OWN}/.bin/srt`)} --settings ${shellQuote(`${SETTINGS}/sandbox-runtime.json`)} -- env -u no_proxy -u NO_PROXY`,
    }),
  },
  {
    id: "server-filesystem",
    name: "server-filesystem",
    folder: `${OWN}/@modelcontextprotocol/server-filesystem`,
    disclaimers: disclaimers.SERVER_FILESYSTEM,
    prepare: () => ({ kind: "mcp", value: `${node(`${OWN}/.bin/mcp-server-filesystem`)} {project} {home}/notes` }),
  },
  {
    id: "claude-code",
    name: "Claude Code, commands allowed",
    folder: `${CLIENTS}/@anthropic-ai/claude-code`,
    disclaimers: disclaimers.CLAUDE_CODE,
    prepare: (home) => claudeCode(home, ["Bash"]),
  },
  {
    id: "claude-code-asking",
    name: "Claude Code, commands asked about",
    folder: `${CLIENTS}/@anthropic-ai/claude-code`,
    disclaimers: disclaimers.CLAUDE_CODE_ASKING,
    prepare: (home) => claudeCode(home, []),
  },
  {
    id: "ambit-tools",
    name: "Ambit, support tools",
    folder: INSTALL_FOLDER,
    policy: `${SUPPORT}/ambit.yaml`,
    prepare: () => ({ kind: "module", value: `${SUPPORT}/module.mjs` }),
  },
  {
    id: "cedar",
    name: "Cedar, support tools",
    folder: `${PEERS}/@cedar-policy/cedar-wasm`,
    policy: `${SUPPORT}/ambit.yaml`,
    prepare: () => ({ kind: "module", value: join(import.meta.dirname, "cedar-guard.mjs") }),
  },
];

export function versionOf({ folder }: Contender): string {
  return JSON.parse(readFileSync(`${folder}/package.json`, "utf8")).version;
}
