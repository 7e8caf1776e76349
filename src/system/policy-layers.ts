import { existsSync } from "node:fs";
import { basename, dirname, relative } from "node:path";
import { isWithin } from "../model/paths.ts";
import type { Source } from "../policy/compile.ts";
import type { PolicyDocument } from "../policy/document.ts";
import { type Environment, homeFolder } from "./places.ts";
import {
  type PolicyFile,
  type ReadOptions,
  readExtended,
  readPolicyFile,
  readPolicyText,
  readWithExtended,
} from "./policy-files.ts";
import { realPath } from "./resolve.ts";
import { trustedTexts } from "./trust.ts";

/** Which documents make up a policy. */
export interface Selection {
  readonly project: string;
  /** The files of the layers above the project's, which need not exist. */
  readonly above: readonly string[];
  /** The project's own layer. */
  readonly own: string | PolicyDocument | undefined;
  /** Whether a person or program named it, and so trusts it. */
  readonly isNamed: boolean;
}

export interface Layer {
  readonly sources: readonly Source[];
  readonly files: readonly string[];
  readonly presets: readonly string[];
  readonly notice?: string;
}

/** Presets and the layers above a project are written for any project, so their paths start from the one in hand. */
function layerOf(files: readonly PolicyFile[], project: string, isAbove = false): Layer {
  const sources = files.map(({ path, document, lines, isPreset }): Source => {
    const name = isWithin(path, project) ? relative(project, path) : path;
    const label = isPreset ? `preset ${basename(path, ".yaml")}` : name;
    return { document, lines, label, folder: isPreset || isAbove ? project : realPath(dirname(path)) };
  });
  const paths = (wanted: boolean): string[] =>
    files.filter(({ isPreset }) => isPreset === wanted).map(({ path }) => path);
  return { sources, files: paths(false), presets: paths(true) };
}

async function objectLayer(policy: PolicyDocument, project: string, read: ReadOptions): Promise<Layer> {
  const [{ documentSchema }, { validate }] = await Promise.all([
    import("../policy/document.ts"),
    import("../policy/validate.ts"),
  ]);
  const document = validate(documentSchema, policy, "policy");
  const extended = layerOf(await readExtended({ document, path: "policy" }, project, read), project);
  return { ...extended, sources: [...extended.sources, { document, label: "policy", folder: project }] };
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

  const now = layerOf(await Promise.all(changed.map((path) => readPolicyFile(path, read))), project);
  const state = texts
    ? "has changed since it was trusted, so its new grants are"
    : "is not trusted yet, so its grants are";
  return {
    ...trusted,
    sources: [...trusted.sources, ...now.sources.map((source): Source => ({ ...source, untrusted: true }))],
    files: [...new Set([...trusted.files, ...now.files])],
    notice: `${changed[0]} ${state} not in force. A person can review it with \`ambit trust\`.`,
  };
}

export async function readLayers({ project, above, own, isNamed }: Selection, env: Environment): Promise<Layer[]> {
  const read = { home: homeFolder(env) };
  const layers: Layer[] = [];
  for (const path of above.filter(existsSync)) layers.push(layerOf(await readWithExtended(path, read), project, true));
  if (typeof own === "object") layers.push(await objectLayer(own, project, read));
  else if (own)
    layers.push(isNamed ? layerOf(await readWithExtended(own, read), project) : await foundLayer(own, env, read));
  return layers;
}
