import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { nearestPolicies, POLICY_NAME, policiesOf } from "../../../core/config/locations.ts";
import { machineFor, ownPlaces } from "../../../core/config/machine.ts";
import { readLayers } from "../../../core/config/policy-layers.ts";
import { layersAboveOf } from "../../../core/config/policy-loader.ts";
import type { Environment } from "../../../core/os/places.ts";
import type { Source } from "../../../core/policy/compile.ts";
import { Policy } from "../../../core/policy/policy.ts";
import { type Line, withLines } from "./lines.ts";

/** A project's policy as it would be if its file were trusted as it is on disk. Lines can be tried in it. */
export interface Draft {
  /** The project's own file, in which its grants belong. It may not exist yet. */
  readonly file: string;
  with(lines: readonly Line[]): Policy;
}

export async function draftOf({ project, named }: Policy, cwd: string, env: Environment): Promise<Draft> {
  const inProject = policiesOf(project, env);
  const files = typeof named === "string" ? [named] : inProject.length > 0 ? inProject : nearestPolicies(cwd, env);
  const file = files.at(-1) ?? resolve(project, POLICY_NAME);
  const outside = files.length > 1 ? files[0] : undefined;
  const own = existsSync(file) ? file : {};
  const layers = await readLayers({ project, above: layersAboveOf(env), outside, own, isNamed: true }, env);

  const ownSource = layers.at(-1)?.sources.at(-1);
  function amended(source: Source, lines: readonly Line[]): Source {
    const path = source === ownSource ? file : resolve(project, source.label);
    const added = lines.filter((line) => line.file === path);
    return { ...source, document: withLines(source.document, added) };
  }
  return {
    file,
    with: (lines) =>
      Policy.compile({
        layers: layers.map(({ sources }) => sources.map((source) => amended(source, lines))),
        machine: machineFor(project, env),
        places: ownPlaces([...new Set(layers.flatMap((layer) => layer.files))], project, env),
        notices: [],
        isCurrent: () => true,
      }),
  };
}
