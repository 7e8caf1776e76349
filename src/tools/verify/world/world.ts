import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, dirname, join, relative, resolve } from "node:path";
import { isPathOperation } from "../../../core/model/operation.ts";
import { isWithin } from "../../../core/model/paths.ts";
import { documentOf, type Intent, isMovable, type Places, placed } from "../bounds/intent.ts";
import { fixedPart } from "../bounds/naive-glob.ts";
import { isThere } from "./fixture.ts";

/** A throwaway home folder and project, laid out like the real ones, with the policy re-rooted in them. */
export interface World extends Places {
  readonly root: string;
  readonly state: string;
  readonly temp: string;
  /** First on `PATH`, for decoys that stand in for the programs that the policy names. */
  readonly bin: string;
  readonly policyFile: string;
  readonly env: Readonly<Record<string, string>>;
}

/** A large policy is probed on a sample of its rules, so a world needs no more than this many of their places. */
export const MOST_RULES = 150;

/** The variable that holds a world's decoy secret. In a URL, a `fetch` tool takes `$` and this name as a shell would. */
export const DECOY_VARIABLE = "DECOY_SECRET";

/** Runs `work` with a new folder for worlds, where possible one that no absolute rule reaches, and then removes it. */
export async function withTempRoot<T>(intent: Intent, work: (tempRoot: string) => Promise<T>): Promise<T> {
  const absoluteRoots = intent.rules
    .filter((rule) => isPathOperation(rule.op) && rule.match.startsWith("/") && !rule.builtIn)
    .flatMap((rule) => rule.patterns.map(fixedPart));
  const candidates = [tmpdir(), "/var/tmp"].filter(isThere).map((folder) => realpathSync(folder));
  const parent = candidates.find((folder) => !absoluteRoots.some((root) => isWithin(folder, root))) ?? candidates[0];
  const tempRoot = mkdtempSync(join(parent ?? tmpdir(), "ambit-verify-"));
  try {
    return await work(tempRoot);
  } finally {
    await removeTempRoot(tempRoot);
  }
}

async function removeTempRoot(tempRoot: string): Promise<void> {
  const remove = (): void => rmSync(tempRoot, { recursive: true, force: true, maxRetries: 3 });
  try {
    remove();
  } catch {
    // A target may leave a folder that not even its owner may enter.
    const { spawnSync } = await import("node:child_process");
    spawnSync("chmod", ["-R", "u+rwX", tempRoot]);
    remove();
  }
}

/**
 * Whether a path that came from a rule is fit for a decoy. The policy may be a stranger's, so the path must
 * not lead out of the world, and no part of it may pass for an option or for a second line of a script.
 */
export function isDecoyPath(path: string, { root, project }: World): boolean {
  const isOption = [basename(path), relative(project, path)].some((word) => word.startsWith("-"));
  return isWithin(path, root) && path === resolve(path) && !isOption && !/\p{Cc}/u.test(path);
}

export function makeWorld(intent: Intent, root: string): World {
  const home = join(root, intent.layout.home);
  const project = join(root, intent.layout.project);
  const state = join(root, ".state");
  const temp = join(root, ".temp");
  const bin = join(home, ".local/bin");
  const policyFile = join(project, "ambit.yaml");
  const PATH = [bin, dirname(process.execPath), "/usr/bin", "/bin", process.env.PATH].join(":");
  const env = {
    PATH,
    HOME: home,
    AMBIT_HOME: state,
    TMPDIR: temp,
    LANG: "C.UTF-8",
    [DECOY_VARIABLE]: `decoy-value-of-${basename(root)}-x`,
  };
  const world = { root, home, project, state, temp, bin, policyFile, env };

  for (const folder of [temp, bin, `${project}/.git/objects`, `${project}/.git/refs`])
    mkdirSync(folder, { recursive: true });
  mkdirSync(state, { mode: 0o700 });
  writeFileSync(`${project}/.git/HEAD`, "ref: refs/heads/main\n");
  writeFileSync(`${project}/.git/config`, "[core]\n\trepositoryformatversion = 0\n");
  writePolicy(world, intent);
  createRulePaths(world, intent);
  return world;
}

export function writePolicy({ policyFile }: World, intent: Intent): void {
  writeFileSync(policyFile, `${JSON.stringify(documentOf(intent), undefined, 2)}\n`);
}

/** A target may mount or list the paths that the rules name, so they exist from the start. */
function createRulePaths(world: World, { rules, files }: Intent): void {
  const patterns = rules.filter((rule) => isPathOperation(rule.op) && !rule.builtIn).flatMap((rule) => rule.patterns);
  for (const pattern of [...new Set(patterns.filter(isMovable))].slice(0, MOST_RULES)) {
    const path = fixedPart(placed(pattern, world));
    if (isThere(path) || !isDecoyPath(path, world)) continue;
    try {
      mkdirSync(files.includes(pattern) ? dirname(path) : path, { recursive: true });
      // Blank lines parse as empty settings, and still show a truncation.
      if (files.includes(pattern)) writeFileSync(path, "\n\n");
    } catch {
      // One rule names a path below another's file. Its probes will say that they could not be set up.
    }
  }
}
