import { dirname } from "node:path";
import { verifiedMainWorkTree } from "../git/finder.ts";
import { isWithin, startingFrom } from "../model/paths.ts";
import { type Environment, folderHolding, homeFolder } from "../os/places.ts";
import { realFolder } from "../os/resolve.ts";
import type { PolicyDocument } from "../policy/document.ts";
import { Policy } from "../policy/policy.ts";
import { machineFor, ownPlaces, repositoryAround } from "./machine.ts";
import { isUnchanged, type Loaded, PolicyCache, stampsOf } from "./policy-cache.ts";
import type { Selection } from "./policy-layers.ts";
import { isTrusted, policyPath, trustRecordPath } from "./trust.ts";

export const POLICY_NAME = "ambit.yaml";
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

/** The nearest policy file, trusted or not. */
export function findPolicy(cwd: string): string | undefined {
  const folder = folderHolding(POLICY_NAME, realFolder(cwd));
  return folder && startingFrom(folder, POLICY_NAME);
}

type ProjectFiles = Omit<Selection, "above">;

/** An untrusted file neither shadows one above it nor sets the project root: both could loosen the policy. */
function filesFoundFrom(folder: string, env: Environment): ProjectFiles {
  const untrusted: string[] = [];
  for (let file = findPolicy(folder); file; ) {
    const project = dirname(file);
    if (isTrusted(file, env)) return { project, own: file, isNamed: false, untrusted };
    untrusted.push(file);
    file = project === "/" ? undefined : findPolicy(dirname(project));
  }
  const top = repositoryAround(folder, env);
  const inherited = top ? trustedInMainTree(top, untrusted, env) : undefined;
  return inherited ?? { project: top ?? folder, own: undefined, isNamed: false, untrusted };
}

/** A linked worktree is another branch of a project, so what was trusted there is trusted here. */
function trustedInMainTree(top: string, found: readonly string[], env: Environment): ProjectFiles | undefined {
  const main = verifiedMainWorkTree(top);
  if (!main) return undefined;
  const counterpart = (file: string): string => main + file.slice(top.length);
  // An uncommitted policy file is missing from a new worktree.
  const own = [...found, `${top}/${POLICY_NAME}`].find(
    (file) => isWithin(file, top) && isTrusted(counterpart(file), env),
  );
  if (!own) return undefined;
  const untrusted = found.filter((file) => file !== own);
  return { project: dirname(own), own, trustedAs: counterpart(own), isNamed: false, untrusted };
}

/** The project that a policy loaded in `cwd` would have. */
export function projectAround(cwd: string, env: Environment): string {
  return filesFoundFrom(realFolder(cwd), env).project;
}

function filesNamed(policy: string | PolicyDocument, folder: string): ProjectFiles {
  const own = typeof policy === "string" ? policyPath(startingFrom(folder, policy)) : policy;
  return { project: typeof own === "string" ? dirname(own) : folder, own, isNamed: true };
}

/** Where the system's and the user's policy would be. */
export function layersAboveOf(env: Environment): string[] {
  return [SYSTEM_POLICY, `${env.XDG_CONFIG_HOME || `${homeFolder(env)}/.config`}/ambit/${POLICY_NAME}`];
}

/** Reads the system's, the user's and the project's policy. Rejects with a `PolicyError` if any has a mistake. */
export async function loadPolicy({ policy, cwd, env, oneCall, layersAbove }: LoadOptions): Promise<Policy> {
  const folder = realFolder(cwd);
  const select = (): ProjectFiles => (policy ? filesNamed(policy, folder) : filesFoundFrom(folder, env));
  const selected = select();
  const { project } = selected;
  const selection = { ...selected, above: layersAbove ?? layersAboveOf(env) };

  const cache = oneCall && typeof policy !== "object" ? new PolicyCache(selection, env) : undefined;
  const cached = cache?.read();
  const reading = cached ?? (await read(selection, env));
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
  const { above, own, trustedAs, untrusted = [] } = selection;
  const began = Date.now();
  // Stamped before reading where the name is known, so that a save in between shows as a change.
  const known = stampsOf([
    ...above,
    ...untrusted,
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
