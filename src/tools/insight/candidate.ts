import { existsSync, readFileSync, statSync } from "node:fs";
import { basename, dirname, join, relative, resolve } from "node:path";
import { machineFor, ownPlaces } from "../../core/config/machine.ts";
import { type PolicyFile, readExtended, readPolicyText } from "../../core/config/policy-files.ts";
import { readLayers } from "../../core/config/policy-layers.ts";
import { findPolicy, loadPolicy, POLICY_NAME } from "../../core/config/policy-loader.ts";
import { PolicyError } from "../../core/model/errors.ts";
import { type Environment, homeFolder } from "../../core/os/places.ts";
import { realPath } from "../../core/os/resolve.ts";
import type { Source } from "../../core/policy/compile.ts";
import { parsePolicy } from "../../core/policy/parse.ts";
import { Policy } from "../../core/policy/policy.ts";

export interface CandidateOptions {
  readonly project: string;
  readonly env: Environment;
  /** What rules are said to come from. By default the file as it was named. */
  readonly label?: string;
  readonly layersAbove?: readonly string[];
}

/** The project that a folder is in, whether or not its policy can be read. */
export async function projectAt(cwd: string, env: Environment): Promise<string> {
  try {
    return (await loadPolicy({ cwd, env, layersAbove: [] })).project;
  } catch (error) {
    if (!(error instanceof PolicyError)) throw error;
    return dirname(findPolicy(cwd) ?? join(cwd, POLICY_NAME));
  }
}

/** A policy as it would be if it were the project's own, wherever it lies. `file` may be a pipe. */
export async function loadCandidate(file: string, options: CandidateOptions): Promise<Policy> {
  const { project, env, label = file, layersAbove = [] } = options;
  const read = { home: homeFolder(env) };
  const parsed = parsePolicy(readFileOrPipe(file), label);
  // A copy that was put somewhere else still means the files beside the original.
  const beside = realPath(dirname(resolve(file)));
  const neighbours = [parsed.document.extends ?? []].flat().filter((name) => /^(?![~/]).*[/.]/.test(name));
  const folder = neighbours.every((name) => existsSync(join(beside, name))) ? beside : project;
  const extended = await readExtended({ ...parsed, path: label }, folder, read);

  const folderOf = ({ path, isPreset }: PolicyFile): string => {
    if (isPreset) return project;
    const own = relative(folder, dirname(path));
    return own.startsWith("..") ? dirname(path) : join(project, own);
  };
  const above = await readLayers({ project, above: layersAbove, own: undefined, isNamed: true }, env);
  return Policy.compile({
    layers: [
      ...above.map(({ sources }) => sources),
      [
        ...extended.map((each) => sourceOf(each, folderOf(each), relative(folder, each.path))),
        { ...parsed, label, folder: project },
      ],
    ],
    machine: machineFor(project, env),
    places: ownPlaces([], project, env),
    notices: [],
    isCurrent: () => true,
  });
}

function sourceOf({ path, document, lines, isPreset }: PolicyFile, folder: string, name: string): Source {
  return { document, lines, folder, label: isPreset ? `preset ${basename(path, ".yaml")}` : name };
}

function readFileOrPipe(file: string): string {
  const stats = statSync(file, { throwIfNoEntry: false });
  if (!stats?.isFIFO()) return readPolicyText(file);
  const text = readFileSync(file, "utf8");
  if (text !== "") return text;
  throw new PolicyError([{ file, message: "The pipe gave nothing. Check the command that feeds it." }]);
}
