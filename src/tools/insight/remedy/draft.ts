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

/** Stands for the file of a policy that a program gave as an object. */
export const IN_CODE = "the policy in code";

/** A project's policy as it would be if its file were trusted as it is on disk. Lines can be tried in it. */
export interface Draft {
  /** The project's own file, in which its grants belong. It may not exist yet, or be `IN_CODE`. */
  readonly file: string;
  /** The file that rules cite by a label. */
  fileOf(label: string): string;
  with(lines: readonly Line[]): Policy;
}

export async function draftOf({ project, named }: Policy, cwd: string, env: Environment): Promise<Draft> {
  const inProject = policiesOf(project, env);
  const files = typeof named === "string" ? [named] : inProject.length > 0 ? inProject : nearestPolicies(cwd, env);
  const file = typeof named === "object" ? IN_CODE : (files.at(-1) ?? resolve(project, POLICY_NAME));
  const outside = files.length > 1 && !named ? files[0] : undefined;
  const own = typeof named === "object" ? named : existsSync(file) ? file : {};
  const layers = await readLayers({ project, above: layersAboveOf(env), outside, own, isNamed: true }, env);

  const ownLabel = layers.at(-1)?.sources.at(-1)?.label;
  const fileOf = (label: string): string => (label === ownLabel ? file : resolve(project, label));
  function amended(source: Source, lines: readonly Line[]): Source {
    const added = lines.filter((line) => line.file === fileOf(source.label));
    return { ...source, document: withLines(source.document, added) };
  }
  return {
    file,
    fileOf,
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
