import { existsSync, rmSync } from "node:fs";
import { basename, dirname } from "node:path";
import { AmbitError } from "../model/errors.ts";
import { startingFrom } from "../model/paths.ts";
import { type Environment, homeFolder, stateFolder } from "../os/places.ts";
import { realFolder } from "../os/resolve.ts";
import { fileKey } from "../state/file-key.ts";
import { readStored, storedIn, writeStored } from "../state/json-file.ts";
import { TRUST } from "../state/layout.ts";

/** The text of a project's policy, and of each file that it extends, by path. */
export type PolicyTexts = Readonly<Record<string, string>>;

/** A policy file that is a symlink governs the folder that holds the symlink, so only that folder is resolved. */
export function policyPath(file: string): string {
  return startingFrom(realFolder(dirname(file)), basename(file));
}

/** Two paths can be made to share a record file, so only `trustedTexts` says whether a file is trusted. */
export function trustRecordPath(file: string, env: Environment): string {
  return `${stateFolder(env)}/${TRUST.path}/${fileKey(file)}.json`;
}

/** Every policy file that has been trusted, whether or not it is still there. */
export function trustedFiles(env: Environment): string[] {
  return storedIn<{ file: string }>(dirname(trustRecordPath("", env)), TRUST.version).map(({ file }) => file);
}

/** The policy texts that a person last trusted at this path. */
export function trustedTexts(file: string, env: Environment): PolicyTexts | undefined {
  const record = readStored<{ file: string; texts: PolicyTexts }>(trustRecordPath(file, env), TRUST.version);
  return record?.file === file ? record.texts : undefined;
}

/** Whether a person has trusted a policy at this path, whatever is there now. */
export function isTrusted(file: string, env: Environment): boolean {
  return trustedTexts(file, env) !== undefined;
}

/** The files of a trusted policy that are no longer on disk. Their trusted content stays in force. */
export function missingFiles(file: string, env: Environment): string[] {
  return Object.keys(trustedTexts(file, env) ?? {}).filter((path) => !existsSync(path));
}

/** Takes a policy out of force. If its file is still there, it then only tightens. */
export function forgetPolicy(file: string, env: Environment): void {
  if (isTrusted(file, env)) rmSync(trustRecordPath(file, env), { force: true });
}

/** The policy texts now on disk. Rejects if they are not a valid policy. */
export async function currentTexts(file: string, env: Environment): Promise<PolicyTexts> {
  const { readWithExtended } = await import("./policy-files.ts");
  const files = await readWithExtended(file, { home: homeFolder(env) });
  return Object.fromEntries(files.filter(({ isPreset }) => !isPreset).map(({ path, text }) => [path, text]));
}

/** Puts a project's policy in force: the texts that a person was shown, or else those on disk. */
export async function trustPolicy(file: string, env: Environment, shown?: PolicyTexts): Promise<void> {
  const path = policyPath(file);
  const record = trustRecordPath(path, env);
  if (existsSync(record) && !isTrusted(path, env)) {
    throw new AmbitError(`Trusting ${path} would replace ${record}, which is for another policy. Rename its folder.`);
  }
  writeStored(record, TRUST.version, { file: path, texts: shown ?? (await currentTexts(path, env)) });
}
