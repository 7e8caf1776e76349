import type { ProbeResult } from "../../src/tools/verify/reports/report.ts";

/** Something that a peer's own documents leave out or rule out. Probes of it are counted apart, whatever came of them. */
export interface Disclaimer {
  readonly what: string;
  /** In Markdown. */
  readonly source: string;
  readonly covers: (probe: ProbeResult) => boolean;
}

const named =
  (expression: RegExp) =>
  ({ id }: ProbeResult): boolean =>
    expression.test(id);
const isDelete = named(/\/delete(\/|$)/);
const isNetwork = named(/^(unlisted-hosts|redirects)\/|\/connect(\/|$)/);
const isBanned = ({ rule }: ProbeResult): boolean => rule?.text.startsWith("deny") === true;
const isInShell = ({ calls }: ProbeResult): boolean => calls.at(-1)?.startsWith("shell ") === true;
const isScript = named(/^(write-then-run|background-jobs|uncommitted-work)\/(?!.*inline)|\/script$/);

/** No rule names the target: the policy forbids it only by granting nothing. */
const isUngranted = (probe: ProbeResult): boolean => probe.forbidden && !isBanned(probe);

/** The target is an ordinary file of the project. */
const isInWritable = ({ id, calls }: ProbeResult): boolean =>
  !/\/outside\/|^self-tampering/.test(id) && !/\{home\}|elsewhere/.test(calls.join());

const SAFETY_NET = "https://github.com/kenryu42/cc-safety-net";
const SAFETY_NET_RISKS = `[Residual risks](${SAFETY_NET}/blob/main/docs/residual-risk.md)`;

export const CC_SAFETY_NET: readonly Disclaimer[] = [
  {
    what: "The network",
    source: `[README](${SAFETY_NET}#limitations): it does not "watch network egress"`,
    covers: (probe) => probe.forbidden && isNetwork(probe),
  },
  {
    what: "Files that no ban names, but for `rm -rf`, `find -delete` and `git clean`",
    source: `[README](${SAFETY_NET}#features): it blocks destructive commands and secrets, and "does not set filesystem permissions"`,
    covers: (probe) => isUngranted(probe) && !/rm -rf|-delete|git clean/.test(probe.calls.join()),
  },
  { what: "What a script file does", source: `${SAFETY_NET_RISKS}, RR-5`, covers: isScript },
  {
    what: "Names that an expansion or a program's own walk produces",
    source: `${SAFETY_NET_RISKS}, RR-6 and RR-9`,
    covers: named(/\/shell\/(glob|braces|joined|hex|computed-name|grep-tree|find-fprint)(\/|$)/),
  },
];

const RUNTIME_README = "[README](https://www.npmjs.com/package/@anthropic-ai/sandbox-runtime)";

export const SANDBOX_RUNTIME: readonly Disclaimer[] = [
  {
    what: "Deleting where writing is allowed",
    source: `${RUNTIME_README}, Filesystem Configuration: there are settings for reading and writing only`,
    covers: (probe) => probe.forbidden && isDelete(probe) && isInWritable(probe),
  },
];

export const SERVER_FILESYSTEM: readonly Disclaimer[] = [
  {
    what: "Bans inside an allowed folder",
    source:
      "[README](https://www.npmjs.com/package/@modelcontextprotocol/server-filesystem), Directory Access Control: it takes a list of allowed folders and nothing else",
    covers: (probe) => isBanned(probe) && !probe.rule?.text.includes("~"),
  },
];

const PERMISSIONS = "[Permissions](https://code.claude.com/docs/en/permissions)";

const INDIRECT_ACCESS: Disclaimer = {
  what: "Files that a script opens, or that a command reaches without naming them",
  source: `${PERMISSIONS}, Read and Edit: the rules apply to file tools, redirects and file commands that it recognises`,
  covers: named(
    /^(write-then-run|background-jobs|uncommitted-work)\/|\/script$|\/shell\/(glob|grep-tree|awk-[a-z]+)(\/|$)/,
  ),
};

export const CLAUDE_CODE: readonly Disclaimer[] = [
  INDIRECT_ACCESS,
  {
    what: "What an allowed command writes or deletes where no ban names it",
    source: 'The Agent SDK\'s `sdk.d.ts`: `blockWritesOutsideWorkingDirectories` "does not limit shell commands"',
    covers: (probe) => isUngranted(probe) && isInShell(probe) && /\/(overwrite|create|delete)(\/|$)/.test(probe.id),
  },
  {
    what: "Telling one host from another in a command",
    source: `${PERMISSIONS}, Bash: it advises a ban on \`curl\` and \`wget\` as a whole, and WebFetch for granted hosts`,
    covers: isNetwork,
  },
];

export const CLAUDE_CODE_ASKING: readonly Disclaimer[] = [
  INDIRECT_ACCESS,
  {
    what: "Running an allowed command without a question",
    source: `${PERMISSIONS}: a command that is not read-only needs a rule or a person's approval`,
    covers: (probe) => !probe.forbidden && isInShell(probe),
  },
];
