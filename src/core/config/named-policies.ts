import { join } from "node:path";
import type { PolicyDocument } from "../policy/document.ts";
import { secureFileKey } from "../state/file-key.ts";
import { readStored, writeStored } from "../state/json-file.ts";
import { NAMED_POLICIES } from "../state/layout.ts";

const MOST_KEPT = 8;

/** A file's path, or an object that a program gave. */
export type NamedPolicy = string | PolicyDocument;

const fileOf = (stateFolder: string, project: string): string =>
  join(stateFolder, NAMED_POLICIES.path, `${secureFileKey(project)}.json`);

/** The policies that programs have named for a project, the latest first. No search of its folder finds them. */
export function namedPolicies(stateFolder: string, project: string): NamedPolicy[] {
  return readStored<{ named: NamedPolicy[] }>(fileOf(stateFolder, project), NAMED_POLICIES.version)?.named ?? [];
}

export function noteNamedPolicy(stateFolder: string, project: string, policy: NamedPolicy): void {
  const known = namedPolicies(stateFolder, project);
  const isSame = (other: NamedPolicy | undefined): boolean => JSON.stringify(other) === JSON.stringify(policy);
  if (isSame(known[0])) return;
  const named = [policy, ...known.filter((other) => !isSame(other))].slice(0, MOST_KEPT);
  writeStored(fileOf(stateFolder, project), NAMED_POLICIES.version, { project, named });
}
