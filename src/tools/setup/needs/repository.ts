import { join } from "node:path";
import { readGit } from "../../../core/git/git.ts";
import type { Environment } from "../../../core/os/places.ts";
import { escapeGlob } from "../../../core/policy/glob.ts";
import type { Policy } from "../../../core/policy/policy.ts";
import { portable } from "../../../core/policy/portable.ts";
import { hostNeed, type Need } from "./need.ts";
import { type ProjectFiles, valuesAt } from "./project-files.ts";

/** A committed `.env` or `deploy.key` may well be real, so only what is marked as for tests counts. */
const FOR_TESTS = /(^|[/._-])(tests?|testing|testdata|specs?|e2e|ci|fixtures?|mocks?|examples?|samples?)([/._-]|$)/i;

/** `sources` is where a manager's settings name the repositories that it fetches hooks from. */
const HOOK_MANAGERS = [
  { files: /^\.husky$/, setUp: "npx husky" },
  { files: /^\.pre-commit-config\.ya?ml$/, setUp: "pre-commit install", sources: ["repos", "*", "repo"] },
  { files: /^\.?lefthook\.(ya?ml|json)$/, setUp: "lefthook install", sources: ["remotes", "*", "git_url"] },
];

export function remoteNeeds({ folder }: ProjectFiles, env: Environment): Need[] {
  const settings = readGit(folder, ["config", "--local", "-z", "--get-regexp", "^remote\\..*\\.url$"], { env }) ?? [];
  return settings.flatMap((setting) => {
    const [, name, address] = /^remote\.(.*)\.url\n(.*)$/.exec(setting) ?? [];
    return hostNeed(address, `git remote ${name}`);
  });
}

export function hookNeeds(files: ProjectFiles): Need[] {
  return HOOK_MANAGERS.flatMap(({ files: pattern, sources }) =>
    sources
      ? files
          .named(pattern)
          .flatMap((name) => valuesAt(files.data(name), ...sources).flatMap((url) => hostNeed(url, `hooks in ${name}`)))
      : [],
  );
}

/** The commands that install the project's git hooks. No rule can let an agent run them unasked. */
export function hookSetUps(files: ProjectFiles): string[] {
  return HOOK_MANAGERS.flatMap(({ files: pattern, setUp }) => (files.named(pattern).length > 0 ? setUp : []));
}

/** Each file by its own name, so that a real key which is put beside it later stays banned. */
export function fixtureNeeds({ folder }: ProjectFiles, policy: Policy, env: Environment): Need[] {
  const isBanned = (name: string): boolean => policy.path("read", join(folder, name), false).rule?.preset === "secrets";
  const fixtures = (readGit(folder, ["ls-files", "-z"], { env }) ?? []).filter(
    (name) => FOR_TESTS.test(name) && isBanned(name),
  );
  return fixtures.map((name) => ({
    section: "exempt",
    op: "read",
    text: escapeGlob(portable(join(folder, name), policy)),
    why: "committed for tests, with a secret's name",
  }));
}
