import { createHash } from "node:crypto";
import { existsSync, readFileSync } from "node:fs";
import { readGit } from "../../../core/git/git.ts";
import { GitRepository } from "../../../core/git/repository.ts";
import { ambitVersion, type Environment } from "../../../core/os/places.ts";
import type { Policy } from "../../../core/policy/policy.ts";
import type { Provenance } from "./report.ts";

/** Call it as a run starts, since the files may change while it goes on. */
export function provenanceOf({ project, files, named }: Policy, env: Environment): Required<Provenance> {
  // For one file this is what `sha256sum` prints. Presets come with Ambit's version.
  const hash = createHash("sha256");
  for (const file of files.filter(existsSync)) hash.update(readFileSync(file));
  if (typeof named === "object") hash.update(JSON.stringify(named));
  const [answer = ""] =
    readGit(project, ["rev-parse", "--absolute-git-dir", "--verify", "--quiet", "HEAD"], { env }) ?? [];
  const [gitFolder = "", head] = answer.split("\n");
  return {
    project,
    policyFiles: files,
    policyHash: `sha256:${hash.digest("hex")}`,
    commit: head || null,
    uncommitted: Boolean(head) && !new GitRepository(project, gitFolder, env).isClean(),
    ambitVersion: ambitVersion(),
  };
}
