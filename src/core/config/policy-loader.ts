import { existsSync } from "node:fs";
import { verifiedMainWorkTree } from "../git/finder.ts";
import { isWithin, selfAndAbove, startingFrom } from "../model/paths.ts";
import { type Environment, homeFolder } from "../os/places.ts";
import { realFolder } from "../os/resolve.ts";
import { requireOwnRuntime } from "../os/runtime.ts";
import { startsFromCwd } from "../policy/compile.ts";
import type { PolicyDocument } from "../policy/document.ts";
import { Policy } from "../policy/policy.ts";
import { nearestPolicies, outsideFolder, POLICY_NAME, policyFilesOf, projectOf } from "./locations.ts";
import { machineFor, ownPlaces, repositoryAround } from "./machine.ts";
import { isUnchanged, type Loaded, PolicyCache, stampsOf } from "./policy-cache.ts";
import type { Selection } from "./policy-layers.ts";
import { isTrusted, policyPath, trustRecordPath } from "./trust.ts";

export { POLICY_NAME };

const SYSTEM_POLICY = `/etc/ambit/${POLICY_NAME}`;

export interface LoadOptions {
  /** A file or an object, trusted because the caller names it. By default the nearest trusted `ambit.yaml`. */
  readonly policy?: string | PolicyDocument;
  readonly cwd: string;
  readonly env: Environment;
  /** The process decides one call and ends, so it takes the compiled policy from a cache. */
  readonly oneCall?: boolean;
  /** The files of the layers above the project's, where they are not the system's and the user's. */
  readonly layersAbove?: readonly string[];
}

/** The nearest policy file, trusted or not, if that one file on disk is all of its project's policy. */
export function findPolicy(cwd: string, env: Environment = process.env): string | undefined {
  const [file, other] = nearestPolicies(cwd, env);
  return file && !other && existsSync(file) ? file : undefined;
}

type ProjectFiles = Omit<Selection, "above">;

function filesFoundFrom(folder: string, env: Environment): ProjectFiles {
  const found = nearestTrusted(folder, env);
  const isTrustedAbove = Boolean(found.own ?? found.outside);
  if (isTrustedAbove && found.project === folder) return found;
  const top = repositoryAround(folder, env);
  if (isTrustedAbove && (!top || isWithin(found.project, top))) return found;
  // A linked worktree is another branch of a project, so what was trusted there is trusted here.
  const main = top && verifiedMainWorkTree(top);
  if (top && main && !(isTrustedAbove && isWithin(found.project, main))) {
    const inherited = nearestTrusted(folder, env, (each) =>
      isWithin(each, top) ? main + each.slice(top.length) : undefined,
    );
    if (inherited.own ?? inherited.outside) {
      const untrusted = [...new Set([...(inherited.untrusted ?? []), ...(found.untrusted ?? [])])];
      return { ...inherited, untrusted: untrusted.filter((file) => file !== inherited.own) };
    }
  }
  return isTrustedAbove ? found : { ...found, project: top ?? folder };
}

/**
 * A trusted file counts even when it is gone, or a switch of branches could drop its bans. An untrusted one neither
 * shadows one above it nor sets the project root: both could loosen the policy. `counterpart` says whose trust a folder has.
 */
function nearestTrusted(
  start: string,
  env: Environment,
  counterpart = (folder: string): string | undefined => folder,
): ProjectFiles {
  const outsideRoot = outsideFolder(env);
  const untrusted: string[] = [];
  for (const project of selfAndAbove(start)) {
    const trustedFolder = counterpart(project);
    if (trustedFolder === undefined) break;
    const [kept, trustedAs] = policyFilesOf(trustedFolder, outsideRoot);
    const inside = startingFrom(project, POLICY_NAME);
    const outside = isTrusted(kept, env) ? kept : undefined;
    const own = isTrusted(trustedAs, env) ? inside : undefined;
    untrusted.push(...[inside, kept].filter((file) => file !== own && file !== outside && existsSync(file)));
    if (own || outside) return { project, own, outside, trustedAs, isNamed: false, untrusted };
  }
  return { project: start, own: undefined, isNamed: false, untrusted };
}

/** The project that a policy loaded in `cwd` would have. */
export function projectAround(cwd: string, env: Environment): string {
  return filesFoundFrom(realFolder(cwd), env).project;
}

function filesNamed(policy: string | PolicyDocument, folder: string, env: Environment): ProjectFiles {
  const own = typeof policy === "string" ? policyPath(startingFrom(folder, policy)) : policy;
  return { project: typeof own === "string" ? projectOf(own, env) : folder, own, isNamed: true };
}

/** Where the system's and the user's policy would be. */
export function layersAboveOf(env: Environment): string[] {
  return [SYSTEM_POLICY, `${env.XDG_CONFIG_HOME || `${homeFolder(env)}/.config`}/ambit/${POLICY_NAME}`];
}

/** Reads the system's, the user's and the project's policy. Rejects with a `PolicyError` if any has a mistake. */
export async function loadPolicy({ policy, cwd, env, oneCall, layersAbove }: LoadOptions): Promise<Policy> {
  requireOwnRuntime();
  const folder = realFolder(cwd);
  const select = (): ProjectFiles => (policy ? filesNamed(policy, folder, env) : filesFoundFrom(folder, env));
  const selected = select();
  const readFor = async (project: string) => {
    const selection = { ...selected, project, above: layersAbove ?? layersAboveOf(env) };
    const cache = oneCall && typeof policy !== "object" ? new PolicyCache(selection, env) : undefined;
    const cached = cache?.read();
    return { project, cache, cached, reading: cached ?? (await read(selection, env)) };
  };

  const first = await readFor(selected.project);
  const moves = first.project !== folder && startsFromCwd(first.reading.layers.flatMap(({ sources }) => sources));
  const { project, cache, cached, reading } = moves ? await readFor(folder) : first;
  const { layers } = reading;
  const none = `No ${POLICY_NAME} was found in ${folder} or above it. A person can write one with \`ambit init\`.`;
  const compiled = Policy.compile({
    layers: layers.map((layer) => layer.sources),
    machine: machineFor(project, env),
    places: ownPlaces([...new Set(layers.flatMap((layer) => layer.files))], project, env),
    notices: layers.length === 0 ? [none] : layers.flatMap((layer) => layer.notice ?? []),
    compiled: cached?.rulesFor,
    named: typeof policy === "object" ? structuredClone(policy) : policy && selected.own,
    isCurrent: () =>
      isUnchanged(reading.stamps) && (Boolean(policy) || JSON.stringify(select()) === JSON.stringify(selected)),
  });
  if (!cached?.rulesFor) {
    // This resolves every rule's root now, so that a symlink planted later cannot redirect a rule.
    const { rules } = compiled;
    cache?.write(reading, rules);
  }
  return compiled;
}

async function read(selection: Selection, env: Environment): Promise<Loaded> {
  const { above, own, outside, trustedAs, untrusted = [] } = selection;
  const began = Date.now();
  // Stamped before reading where the name is known, so that a save in between shows as a change.
  const known = stampsOf([
    ...above,
    ...untrusted,
    ...(outside ? [outside, trustRecordPath(outside, env)] : []),
    ...(typeof own === "string" ? [own, trustRecordPath(trustedAs ?? own, env)] : []),
  ]);
  const { readLayers } = await import("./policy-layers.ts");
  const layers = await readLayers(selection, env);
  return {
    began,
    layers,
    stamps: { ...stampsOf(layers.flatMap((layer) => layer.files)), ...known },
  };
}
