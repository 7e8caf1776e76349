import { readGit } from "./read.ts";

const ANY = /^/;
const NAME = /^[\w.-]+$/;
/** Not `ext::` or another helper, and nothing that ssh would take for an option. */
const PLAIN_URL = /^(?:(?:https?|ssh|git|file):\/\/[\w/[]|\w[\w.@-]*:(?!:)|\.{0,2}\/)/;

/** Keys that can neither run code nor send git elsewhere, with the values for which that holds. */
const HARMLESS: readonly (readonly [key: RegExp, value: RegExp])[] = [
  [/^branch\..+\.(remote|pushremote)$/, NAME],
  [/^branch\..+\.(merge|rebase|description|vscode-merge-base|gh-merge-base)$/, ANY],
  [/^remote\..+\.(fetch|tagopt|prune|promisor|partialclonefilter|gh-resolved)$/, ANY],
  [/^submodule\..+\.(active|branch)$/, ANY],
  [/^core\.(repositoryformatversion|filemode|logallrefupdates|ignorecase|precomposeunicode|symlinks)$/, ANY],
  [/^core\.(autocrlf|safecrlf|eol|quotepath|longpaths|sparsecheckout|sparsecheckoutcone)$/, ANY],
  [/^core\.bare$/, /^false$/],
  [/^extensions\.(objectformat|refstorage)$/, /^\w+$/],
  [/^user\.(name|email)$/, ANY],
  [/^(advice|color)\./, ANY],
  [/^(init\.defaultbranch|pull\.(rebase|ff)|push\.autosetupremote|fetch\.prune|gc\.auto|commit\.gpgsign)$/, ANY],
  [/^(merge\.(ff|conflictstyle)|rebase\.(autostash|autosquash)|rerere\.enabled|lfs\.repositoryformatversion)$/, ANY],
];
const ADDRESS = /^(remote|submodule)\..+\.url$/;

export type ConfigChange = "harmless" | "redirects" | "protected";

/**
 * Compares two versions of a config file as git itself reads them. A new remote is harmless. Changing or removing
 * the address of one redirects the user's next push.
 */
export function configChange(before: string | undefined, after: string, isSubmodule: boolean): ConfigChange {
  const [old, next] = [before === undefined ? [] : settingsOf(before), settingsOf(after)];
  if (!old || !next) return "protected";
  const oldKeys = new Set(old.map((setting) => split(setting).key));
  const isHarmless = (setting: string): boolean => {
    const { key, value } = split(setting);
    if (ADDRESS.test(key)) return !oldKeys.has(key) && PLAIN_URL.test(value);
    if (key === "core.worktree") return isSubmodule && before === undefined && value.startsWith("../");
    return HARMLESS.some(([keys, values]) => keys.test(key) && values.test(value));
  };
  // What is left must stay as it is, in its order too, since the last value of a key wins.
  const [oldRest, nextRest] = [old, next].map((all) => all.filter((setting) => !isHarmless(setting)));
  if (oldRest?.join("\0") === nextRest?.join("\0")) return "harmless";
  const withoutAddresses = (rest: readonly string[] = []): string =>
    rest.filter((setting) => !(ADDRESS.test(split(setting).key) && PLAIN_URL.test(split(setting).value))).join("\0");
  return withoutAddresses(oldRest) === withoutAddresses(nextRest) ? "redirects" : "protected";
}

function settingsOf(file: string): string[] | undefined {
  return readGit("/", ["config", "--file", file, "--no-includes", "--list", "-z"]);
}

function split(setting: string): { key: string; value: string } {
  const [key = "", ...lines] = setting.split("\n");
  return { key, value: lines.join("\n") };
}
