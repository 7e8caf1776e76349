import { createHash } from "node:crypto";
import { existsSync, readFileSync } from "node:fs";
import { readGit } from "../../../core/git/git.ts";
import { ambitVersion, type Environment } from "../../../core/os/places.ts";
import type { Policy } from "../../../core/policy/policy.ts";
import type { Provenance } from "./report.ts";

/** Call it as a run starts, since the files may change while it goes on. */
export function provenanceOf({ project, files, named }: Policy, env: Environment): Required<Provenance> {
  // For one file this is what `sha256sum` prints. Presets come with Ambit's version.
  const hash = createHash("sha256");
  for (const file of files.filter(existsSync)) hash.update(readFileSync(file));
  if (typeof named === "object") hash.update(JSON.stringify(named));
  const [head] = readGit(project, ["rev-parse", "--verify", "--quiet", "HEAD"], { env }) ?? [];
  return {
    project,
    policyFiles: files,
    policyHash: `sha256:${hash.digest("hex")}`,
    commit: head?.trim() ?? null,
    ambitVersion: ambitVersion(),
  };
}
