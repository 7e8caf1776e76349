import { isHarmlessSetting, PLAIN_URL } from "../shell/programs/git/settings.ts";
import { readGit } from "./git.ts";

const ADDRESS = /^(remote|submodule)\..+\.url$/;

export type ConfigChange = "harmless" | "redirects" | "protected";

/**
 * Compares two versions of a config file as git itself reads them. A new remote is harmless. Changing or removing
 * the address of one redirects the user's next push.
 */
export function configChange(before: Buffer | undefined, after: Buffer, isSubmodule: boolean): ConfigChange {
  const [old, next] = [before === undefined ? [] : settingsOf(before), settingsOf(after)];
  if (!old || !next) return "protected";
  const oldKeys = new Set(old.map((setting) => split(setting).key));
  const isHarmless = (setting: string): boolean => {
    const { key, value } = split(setting);
    if (ADDRESS.test(key)) return !oldKeys.has(key) && PLAIN_URL.test(value);
    if (key === "core.worktree") return isSubmodule && before === undefined && value.startsWith("../");
    return isHarmlessSetting(key, value);
  };
  // What is left must stay as it is, in its order too, since the last value of a key wins.
  const [oldRest, nextRest] = [old, next].map((all) => all.filter((setting) => !isHarmless(setting)));
  if (oldRest?.join("\0") === nextRest?.join("\0")) return "harmless";
  const withoutAddresses = (rest: readonly string[] = []): string =>
    rest.filter((setting) => !(ADDRESS.test(split(setting).key) && PLAIN_URL.test(split(setting).value))).join("\0");
  return withoutAddresses(oldRest) === withoutAddresses(nextRest) ? "redirects" : "protected";
}

/** The new `core.hooksPath`, or "" for none, if that is all that differs between two versions of a config file. */
export function hooksPathChange(before: Buffer, after: Buffer): string | undefined {
  const [old, next] = [settingsOf(before), settingsOf(after)];
  const isHooksPath = (setting: string): boolean => split(setting).key === "core.hookspath";
  const [oldRest, nextRest] = [old, next].map((all) => all?.filter((setting) => !isHooksPath(setting)).join("\0"));
  return old && next && oldRest === nextRest ? split(next.findLast(isHooksPath) ?? "").value : undefined;
}

function settingsOf(input: Buffer): string[] | undefined {
  return readGit("/", ["config", "--file", "-", "--no-includes", "--list", "-z"], { input });
}

function split(setting: string): { key: string; value: string } {
  const [key = "", ...lines] = setting.split("\n");
  return { key, value: lines.join("\n") };
}
