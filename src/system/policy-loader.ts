import { existsSync, statSync } from "node:fs";
import { basename, dirname, join, relative, resolve } from "node:path";
import { isWithin } from "../model/paths.ts";
import type { Source } from "../policy/compile.ts";
import type { PolicyDocument } from "../policy/document.ts";
import { Policy } from "../policy/policy.ts";
import { machineFor, ownPlaces } from "./machine.ts";
import { type Environment, folderHolding, homeFolder, stateFolder } from "./places.ts";
import {
  type PolicyFile,
  type ReadOptions,
  readExtended,
  readPolicyFile,
  readPolicyText,
  readWithExtended,
} from "./policy-files.ts";
import { realPath } from "./resolve.ts";
import { policyPath, trustedTexts, trustRecordPath } from "./trust.ts";

export const POLICY_NAME = "ambit.yaml";
const SYSTEM_POLICY = `/etc/ambit/${POLICY_NAME}`;

export interface LoadOptions {
  /** A file or an object, trusted because the caller names it. By default the nearest `ambit.yaml`. */
  readonly policy?: string | PolicyDocument;
  readonly cwd: string;
  readonly env: Environment;
  /** The process decides one call and ends, so it compiles only what that call needs, and caches what it parses. */
  readonly oneCall?: boolean;
  /** The files of the layers above the project's, where they are not the system's and the user's. */
  readonly layersAbove?: readonly string[];
}

interface Layer {
  readonly sources: readonly Source[];
  readonly files: readonly string[];
  readonly notice?: string;
}

export function findPolicy(cwd: string): string | undefined {
  const folder = folderHolding(POLICY_NAME, realPath(resolve(cwd)));
  return folder && join(folder, POLICY_NAME);
}

/** Where the system's and the user's policy would be. */
export function layersAboveOf(env: Environment): string[] {
  return [SYSTEM_POLICY, join(env.XDG_CONFIG_HOME || join(homeFolder(env), ".config"), "ambit", POLICY_NAME)];
}

/** Presets and the layers above a project are written for any project, so their paths start from the one in hand. */
function layerOf(files: readonly PolicyFile[], project: string, isAbove = false): Layer {
  const sources = files.map(({ path, document, lines, isPreset }): Source => {
    const name = isWithin(path, project) ? relative(project, path) : path;
    const label = isPreset ? `preset ${basename(path, ".yaml")}` : name;
    return { document, lines, label, folder: isPreset || isAbove ? project : realPath(dirname(path)) };
  });
  return { sources, files: files.filter(({ isPreset }) => !isPreset).map(({ path }) => path) };
}

async function objectLayer(policy: PolicyDocument, project: string, read: ReadOptions): Promise<Layer> {
  const [{ documentSchema }, { validate }] = await Promise.all([
    import("../policy/document.ts"),
    import("../policy/validate.ts"),
  ]);
  const document = validate(documentSchema, policy, "policy");
  const { sources, files } = layerOf(await readExtended({ document, path: "policy" }, project, read), project);
  return { sources: [...sources, { document, label: "policy", folder: project }], files };
}

/** The content that was last trusted, with the tightenings of whatever is on disk now. */
async function foundLayer(file: string, env: Environment, read: ReadOptions): Promise<Layer> {
  const project = dirname(file);
  const texts = trustedTexts(file, env);
  const trusted = layerOf(texts ? await readWithExtended(file, { ...read, texts }) : [], project);
  const changed = (texts ? Object.keys(texts) : [file]).filter(
    (path) => existsSync(path) && readPolicyText(path) !== texts?.[path],
  );
  if (changed.length === 0) return trusted;

  const now = layerOf(await Promise.all(changed.map((path) => readPolicyFile(path, { home: read.home }))), project);
  const state = texts
    ? "has changed since it was trusted, so its new grants are"
    : "is not trusted yet, so its grants are";
  return {
    sources: [...trusted.sources, ...now.sources.map((source): Source => ({ ...source, untrusted: true }))],
    files: [...new Set([...trusted.files, ...now.files])],
    notice: `${changed[0]} ${state} not in force. A person can review it with \`ambit trust\`.`,
  };
}

function stampOf(paths: readonly string[]): string {
  const stats = paths.map((path) => statSync(path, { throwIfNoEntry: false }));
  return stats.map((each) => each && `${each.ino}:${each.size}:${each.ctimeMs}`).join();
}

/** Reads the system's, the user's and the project's policy. Rejects with a `PolicyError` if any has a mistake. */
export async function loadPolicy({ policy, cwd, env, oneCall, layersAbove }: LoadOptions): Promise<Policy> {
  const folder = realPath(resolve(cwd));
  const read = { home: homeFolder(env), cache: oneCall ? join(stateFolder(env), "cache/policies") : undefined };
  const file =
    typeof policy === "string" ? policyPath(resolve(folder, policy)) : policy ? undefined : findPolicy(folder);
  const project = file ? dirname(file) : policy ? folder : (folderHolding(".git", folder) ?? folder);
  const above = layersAbove ?? layersAboveOf(env);
  // Stamped before reading, so that a save in between shows as a change.
  const watched = [...above, ...(file ? [file, trustRecordPath(file, env)] : [])];
  const stamp = stampOf(watched);

  const layers: Layer[] = [];
  for (const path of above) {
    if (existsSync(path)) layers.push(layerOf(await readWithExtended(path, read), project, true));
  }
  if (typeof policy === "object") layers.push(await objectLayer(policy, project, read));
  else if (file)
    layers.push(policy ? layerOf(await readWithExtended(file, read), project) : await foundLayer(file, env, read));

  const files = layers.flatMap((layer) => layer.files);
  const extended = files.filter((path) => !watched.includes(path));
  const extendedStamp = stampOf(extended);
  const none = `No ${POLICY_NAME} was found in ${folder} or above it. A person can write one with \`ambit init\`.`;
  const compiled = Policy.compile({
    layers: layers.map((layer) => layer.sources),
    machine: machineFor(project, env),
    places: ownPlaces(files, project, env),
    notices: layers.length === 0 ? [none] : layers.flatMap((layer) => layer.notice ?? []),
    isCurrent: () =>
      stampOf(watched) === stamp &&
      stampOf(extended) === extendedStamp &&
      (Boolean(policy) || findPolicy(folder) === file),
  });
  // Resolves every rule's root now, so that a link planted later cannot carry a rule elsewhere.
  if (!oneCall) void compiled.rules;
  return compiled;
}
