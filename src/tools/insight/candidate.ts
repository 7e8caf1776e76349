import { existsSync, readFileSync, statSync } from "node:fs";
import { dirname, join, relative, resolve } from "node:path";
import { nearestPolicies, projectOf } from "../../core/config/locations.ts";
import { machineFor, ownPlaces } from "../../core/config/machine.ts";
import { readExtended, readPolicyText } from "../../core/config/policy-files.ts";
import { readLayers } from "../../core/config/policy-layers.ts";
import { loadPolicy } from "../../core/config/policy-loader.ts";
import { type Part, sourcesOf } from "../../core/config/sources.ts";
import { PolicyError } from "../../core/model/errors.ts";
import { type Environment, homeFolder } from "../../core/os/places.ts";
import { realPath } from "../../core/os/resolve.ts";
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
    const [file] = nearestPolicies(cwd, env);
    return file ? projectOf(file, env) : cwd;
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
  const top = { ...parsed, path: label };
  const extended = await readExtended(top, folder, read);

  const folderOf = ({ path, isPreset, document }: Part): string => {
    if (isPreset || document.root === "cwd") return project;
    const own = relative(folder, dirname(path));
    return own.startsWith("..") ? dirname(path) : join(project, own);
  };
  const above = await readLayers({ project, above: layersAbove, own: undefined, isNamed: true }, env);
  return Policy.compile({
    layers: [
      ...above.map(({ sources }) => sources),
      sourcesOf([...extended, top], (part) =>
        part === top ? { label, folder: project } : { label: relative(folder, part.path), folder: folderOf(part) },
      ),
    ],
    machine: machineFor(project, env),
    places: ownPlaces([], project, env),
    notices: [],
    isCurrent: () => true,
  });
}

function readFileOrPipe(file: string): string {
  const stats = statSync(file, { throwIfNoEntry: false });
  if (!stats?.isFIFO()) return readPolicyText(file);
  const text = readFileSync(file, "utf8");
  if (text !== "") return text;
  throw new PolicyError([{ file, message: "The pipe gave nothing. Check the command that feeds it." }]);
}
