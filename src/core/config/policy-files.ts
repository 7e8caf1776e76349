import { existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { codeOf, PolicyError, type PolicyProblem } from "../model/errors.ts";
import { suggestion } from "../model/text.ts";
import { INSTALL_FOLDER } from "../os/places.ts";
import type { CheckedDocument } from "../policy/document.ts";
import type { ParsedPolicy } from "../policy/parse.ts";

const PRESETS = join(INSTALL_FOLDER, "presets");
const MAX_POLICY_BYTES = 8 << 20;

export interface PolicyFile extends ParsedPolicy {
  readonly path: string;
  readonly text: string;
  readonly isPreset: boolean;
  /** The paths of the files that it extends itself, where those were read. */
  readonly extended?: readonly string[];
}

export interface ReadOptions {
  readonly home: string;
  /** Texts that stand in for what is on disk, by path. */
  readonly texts?: Readonly<Record<string, string>>;
}

export function readPolicyText(path: string, noun = "policy"): string {
  const fail = (message: string): PolicyError => new PolicyError([{ file: path, message }]);
  try {
    const stats = statSync(path);
    if (!stats.isFile()) throw fail(`This is not a file. Name the ${noun} file itself.`);
    if (stats.size > MAX_POLICY_BYTES) throw fail(`A ${noun} file can be 8 MB at most.`);
    return readFileSync(path, "utf8");
  } catch (error) {
    const code = codeOf(error);
    const init = noun === "policy" ? ", or run `ambit init` to write one" : "";
    if (code === "ENOENT") throw fail(`There is no such ${noun} file. Check the path${init}.`);
    throw code ? fail(`The file cannot be read (${code}).`) : error;
  }
}

/** Most of a policy's text is in its presets, which all the policies of a process share. */
const parsedPresets = new Map<string, PolicyFile>();

/** One file, without those that it extends. */
export async function readPolicyFile(path: string, options: ReadOptions): Promise<PolicyFile> {
  const text = options.texts?.[path] ?? readPolicyText(path);
  const known = parsedPresets.get(path);
  if (known?.text === text) return known;
  const { parsePolicy } = await import("../policy/parse.ts");
  const file = { ...parsePolicy(text, path), path, text, isPreset: dirname(path) === PRESETS };
  if (file.isPreset) parsedPresets.set(path, file);
  return file;
}

export function namesPreset(name: string): boolean {
  return !/[/.]/.test(name);
}

function extendedPath(
  name: string,
  folder: string,
  options: ReadOptions,
  where: Omit<PolicyProblem, "message">,
): string {
  const isPreset = namesPreset(name);
  const file = name.startsWith("~/") ? join(options.home, name.slice(2)) : resolve(folder, name);
  const path = isPreset ? join(PRESETS, `${name}.yaml`) : file;
  if (options.texts?.[path] !== undefined || existsSync(path)) return path;
  const presets = readdirSync(PRESETS).map((preset) => basename(preset, ".yaml"));
  const message = isPreset
    ? `There is no preset "${name}". ${suggestion(name, presets)} A file is named with its ending, like ./base.yaml.`
    : `extends names ${path}, which does not exist.`;
  throw new PolicyError([{ ...where, message }]);
}

/** The files that a document extends, without duplicates, dependencies first. */
export async function readExtended(
  from: { readonly document: CheckedDocument; readonly path: string; readonly lines?: ParsedPolicy["lines"] },
  folder: string,
  options: ReadOptions,
): Promise<PolicyFile[]> {
  const files: PolicyFile[] = [];
  const visit = async (child: typeof from, base: string, chain: readonly string[]): Promise<string[]> => {
    const where = { file: child.path, line: child.lines?.extends };
    const paths = [child.document.extends ?? []].flat().map((name) => extendedPath(name, base, options, where));
    for (const path of paths) {
      if (chain.includes(path))
        throw new PolicyError([{ ...where, message: `extends leads back to ${path}. Break the circle.` }]);
      if (files.some((file) => file.path === path)) continue;
      const file = await readPolicyFile(path, options);
      const extended = await visit(file, dirname(path), [...chain, path]);
      files.push({ ...file, extended });
    }
    return paths;
  };
  await visit(from, folder, [from.path]);
  return files;
}

/** A file and all that it extends, dependencies first. */
export async function readWithExtended(path: string, options: ReadOptions): Promise<PolicyFile[]> {
  const file = await readPolicyFile(path, options);
  return [...(await readExtended(file, dirname(path), options)), file];
}
