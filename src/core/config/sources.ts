import { basename } from "node:path";
import type { Source } from "../policy/compile.ts";
import type { PolicyFile } from "./policy-files.ts";

/** A document of a layer. Only the last, which extends all others, may lack a file. */
export type Part = Pick<PolicyFile, "path" | "document"> & Partial<PolicyFile>;

/** Where a document's paths start, and what it is called unless it is a preset. */
export type Placing = Omit<Source, "document" | "lines" | "preset" | "bases">;

/** The sources of a document and all that it extends, dependencies first. */
export function sourcesOf(parts: readonly Part[], placing: (part: Part) => Placing): Source[] {
  const bases: number[][] = [];
  for (const [place, { extended }] of parts.entries()) {
    const isLast = place === parts.length - 1;
    const direct = bases.flatMap((_, other) => (isLast || extended?.includes(parts[other]?.path ?? "") ? other : []));
    bases.push([...new Set(direct.flatMap((other) => [other, ...(bases[other] ?? [])]))]);
  }
  const presets = parts.map(({ path, isPreset }) => (isPreset ? basename(path, ".yaml") : undefined));
  const isNamed = (preset: string): boolean =>
    parts.some(({ document, isPreset }) => !isPreset && [document.extends].flat().includes(preset));

  return parts.map((part, place) => {
    const source = { ...placing(part), document: part.document, lines: part.lines, bases: bases[place] };
    const preset = presets[place];
    if (!preset) return source;
    // People know the preset that they named, and not those that it is built on.
    const heir = presets.findLast((name, other) => name && bases[other]?.includes(place));
    return heir && !isNamed(preset)
      ? { ...source, preset, label: `preset ${heir}`, lines: undefined }
      : { ...source, preset, label: `preset ${preset}` };
  });
}
