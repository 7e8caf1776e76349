import { existsSync } from "node:fs";
import { dirname, relative, resolve } from "node:path";
import { PolicyError } from "../model/errors.ts";
import { isWithin } from "../model/paths.ts";
import { type Environment, homeFolder } from "../os/places.ts";
import { realPath } from "../os/resolve.ts";
import type { Source } from "../policy/compile.ts";
import type { PolicyDocument } from "../policy/document.ts";
import { outsideFolder } from "./locations.ts";
import {
  namesPreset,
  type PolicyFile,
  type ReadOptions,
  readExtended,
  readPolicyFile,
  readPolicyText,
  readWithExtended,
} from "./policy-files.ts";
import { type Part, sourcesOf } from "./sources.ts";
import { type PolicyTexts, trustedTexts } from "./trust.ts";

/** Which documents make up a policy. */
export interface Selection {
  readonly project: string;
  /** The files of the layers above the project's, which need not exist. */
  readonly above: readonly string[];
  /** The project's own layer. */
  readonly own: string | PolicyDocument | undefined;
  /** The project's trusted policy that is kept outside it. It is a layer above `own`. */
  readonly outside?: string;
  /** The file whose trust applies to `own`. In a linked worktree, that is the same file in the main work tree. */
  readonly trustedAs?: string;
  /** Whether a person or program named the policy explicitly, which counts as trusting it. */
  readonly isNamed: boolean;
  /** Files that nobody has trusted, found on the way up to the project's own. */
  readonly untrusted?: readonly string[];
}

export interface Layer {
  readonly sources: readonly Source[];
  readonly files: readonly string[];
  readonly presets: readonly string[];
  readonly notice?: string;
}

/** More would let a cloned repository keep the parser busy until a host gives up on its hook. */
const MAX_UNTRUSTED_LENGTH = 256 << 10;
const NOT_TRUSTED = "is not trusted yet, so its grants are";
const CHANGED = "has changed since it was trusted, so its new grants are";

/** The project in hand, and how its policy's files are read. */
interface Reading extends ReadOptions {
  readonly project: string;
  readonly outsideFolder: string;
}

/**
 * Presets and the layers above a project are written for any project, so their paths start from the one in hand,
 * and its links, which came with the repository, do not carry their grants.
 */
function layerOf(parts: readonly Part[], { project, outsideFolder }: Reading, isAbove = false): Layer {
  const sources = sourcesOf(parts, ({ path, isPreset, document }) => {
    if (isPreset === undefined) return { label: path, folder: project };
    const label = isWithin(path, project) ? relative(project, path) : path;
    if (isPreset || isAbove || document.root === "cwd")
      return { label, isAbove, folder: project, ignoresLinksIn: project };
    return { label, isAbove, folder: isWithin(path, outsideFolder) ? project : realPath(dirname(path)) };
  });
  const paths = (wanted: boolean): string[] =>
    parts.filter(({ isPreset }) => isPreset === wanted).map(({ path }) => path);
  return { sources, files: paths(false), presets: paths(true) };
}

async function objectLayer(policy: PolicyDocument, read: Reading): Promise<Layer> {
  const [{ documentSchema }, { validate }] = await Promise.all([
    import("../policy/document.ts"),
    import("../policy/validate.ts"),
  ]);
  const own = { document: validate(documentSchema, policy, "policy"), path: "policy" };
  return layerOf([...(await readExtended(own, read.project, read)), own], read);
}

/** The presets that the files add to those in force. Other files that they extend are not opened. */
async function addedPresets(
  files: readonly PolicyFile[],
  inForce: readonly Layer[],
  read: ReadOptions,
): Promise<PolicyFile[]> {
  const known = new Set(inForce.flatMap((layer) => layer.presets));
  const added: PolicyFile[] = [];
  for (const file of files) {
    const document = { extends: [file.document.extends ?? []].flat().filter(namesPreset) };
    const presets = await readExtended({ ...file, document }, dirname(file.path), read);
    added.push(...presets.filter(({ path }) => !known.has(path)));
    for (const { path } of presets) known.add(path);
  }
  return added;
}

/** A layer of untrusted files as they are on disk, which can only tighten the policy. `problem` says why. */
async function tighteningLayer(
  paths: readonly string[],
  problem: string,
  inForce: readonly Layer[],
  read: Reading,
): Promise<Layer> {
  const texts = Object.fromEntries(paths.map((path) => [path, readPolicyText(path)]));
  const long = paths.find((path) => (texts[path]?.length ?? 0) > MAX_UNTRUSTED_LENGTH);
  if (long) {
    const message = "A file that is not trusted can be 256 KB at most. A person can review it with `ambit trust`.";
    throw new PolicyError([{ file: long, message }]);
  }
  const files = await Promise.all(paths.map((path) => readPolicyFile(path, { ...read, texts })));
  const layer = layerOf([...(await addedPresets(files, inForce, read)), ...files], read);
  return {
    ...layer,
    sources: layer.sources.map((source) => ({ ...source, untrusted: true })),
    notice: `${paths[0]} ${problem} not in force. A person can review it with \`ambit trust\`.`,
  };
}

/** The content that was last trusted, followed by the restrictions in the files now on disk. */
async function trustedLayers(
  file: string,
  trustedAs: string,
  env: Environment,
  above: readonly Layer[],
  read: Reading,
): Promise<Layer[]> {
  const recorded = trustedTexts(trustedAs, env);
  if (!recorded) return [await tighteningLayer([file], NOT_TRUSTED, above, read)];
  // An extended file may be named by a relative path, which resolves elsewhere in this worktree.
  const moved = Object.entries(recorded).map(([path, text]) => [
    resolve(dirname(file), relative(dirname(trustedAs), path)),
    text,
  ]);
  const texts: PolicyTexts = { ...recorded, ...Object.fromEntries(moved) };
  const trusted = layerOf(await readWithExtended(file, { ...read, texts }), read);
  const changed = trusted.files.filter((path) => existsSync(path) && readPolicyText(path) !== texts[path]);
  return changed.length === 0
    ? [trusted]
    : [trusted, await tighteningLayer(changed, CHANGED, [...above, trusted], read)];
}

export async function readLayers(selection: Selection, env: Environment): Promise<Layer[]> {
  const { project, above, own, outside, isNamed, untrusted = [] } = selection;
  const read = { home: homeFolder(env), project, outsideFolder: outsideFolder(env) };
  const layers: Layer[] = [];
  for (const path of above.filter(existsSync)) layers.push(layerOf(await readWithExtended(path, read), read, true));
  if (outside) layers.push(...(await trustedLayers(outside, outside, env, layers, read)));
  if (typeof own === "object") layers.push(await objectLayer(own, read));
  else if (own && isNamed) layers.push(layerOf(await readWithExtended(own, read), read));
  else if (own) layers.push(...(await trustedLayers(own, selection.trustedAs ?? own, env, layers, read)));
  if (untrusted.length > 0) layers.push(await tighteningLayer(untrusted, NOT_TRUSTED, layers, read));
  return layers;
}
