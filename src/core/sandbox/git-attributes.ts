import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { userGitFolder } from "../git/config-files.ts";
import { unlessThrown } from "../model/errors.ts";
import { memoised } from "../model/lists.ts";
import { shellQuote } from "../model/text.ts";
import { reachableTarget } from "../os/entries.ts";
import { folderHolding } from "../os/places.ts";
import { realPathOrItself } from "../os/resolve.ts";
import { escapeGlob } from "../policy/glob.ts";
import type { Policy } from "../policy/policy.ts";
import type { Rule } from "../policy/rule.ts";
import { gitSettings } from "../secrets/settings/git-logins.ts";
import { userSettings } from "../secrets/settings/user-settings.ts";
import type { MappedFolder } from "./start-script.ts";
import type { Workload } from "./workload.ts";

const FILE = "git-attributes";

const byPolicy = new WeakMap<Policy, (top: string) => string>();

/**
 * Bash statements that have git take each banned path for a binary file, so that a patch names it and shows none of its
 * lines. It goes by the rules, so it also holds for a file that only an old commit has.
 */
export function gitAttributeSteps({ gate, plan, cwd }: Workload, call: MappedFolder): string[] {
  const top = plan.git.runs || plan.hasUnreadCode ? (folderHolding(".git", cwd) ?? gate.policy.project) : undefined;
  const lines = top && attributesFor(gate.policy)(top);
  if (!lines) return [];

  // Git reads only one such file, so the user's own goes into this one.
  const text = ownAttributes(gate);
  writeFileSync(join(call.real, FILE), `${text}\n${lines}\n`);
  const place = "$((GIT_CONFIG_COUNT))";
  const [key, value] = [`GIT_CONFIG_KEY_${place}`, `GIT_CONFIG_VALUE_${place}`];
  return [
    `export ${key}=core.attributesFile ${value}=${shellQuote(join(call.seenAs, FILE))} GIT_CONFIG_COUNT=$((GIT_CONFIG_COUNT + 1))`,
  ];
}

function attributesFor(policy: Policy): (top: string) => string {
  const attributes = byPolicy.get(policy) ?? memoised((top) => attributeLines(policy.bans("read"), top).join("\n"));
  byPolicy.set(policy, attributes);
  return attributes;
}

function ownAttributes(gate: Workload["gate"]): string {
  const { policy, env } = gate;
  const setting = gitSettings(gate).entries.findLast(
    ({ section, name }) => section === "core" && name === "attributesfile",
  );
  const file = setting?.value.replace(/^~(?=\/)/, policy.home) ?? join(userGitFolder(env), "attributes");
  if (!file.startsWith("/") || !reachableTarget(file)?.isFile()) return "";
  // Only the user's own settings can name a file beyond what the policy grants.
  const isUsers = !setting || userSettings(gate).some(({ named }) => named.includes(file));
  const { verdict } = (isUsers ? policy.assuming("allow") : policy).path("read", realPathOrItself(file), false);
  return (verdict === "allow" && unlessThrown(() => readFileSync(file, "utf8"))) || "";
}

/** The last line that matches wins, so rules without exceptions come last. */
function attributeLines(bans: readonly Rule[], top: string): string[] {
  const linesOf = (patterns: readonly string[], attribute: string): string[] =>
    patterns
      .flatMap((pattern) => withinTree(pattern, top) ?? [])
      .flatMap((pattern) => [pattern, `${pattern}/**`].map((each) => `${JSON.stringify(each)} ${attribute}`));
  return bans
    .toSorted((a, b) => b.except.length - a.except.length)
    .flatMap(({ patterns, except }) => {
      const banned = linesOf(patterns, "-diff");
      return banned.length > 0 ? [...banned, ...linesOf(except, "!diff")] : [];
    });
}

/** An absolute pattern as git would have it for the work tree at `top`, if it reaches in there. */
function withinTree(pattern: string, top: string): string | undefined {
  const root = escapeGlob(top);
  if (pattern.startsWith(`${root}/`)) return pattern.slice(root.length);
  const anywhere = pattern.indexOf("/**/");
  return anywhere >= 0 && `${root}/`.startsWith(pattern.slice(0, anywhere + 1)) ? pattern.slice(anywhere) : undefined;
}
