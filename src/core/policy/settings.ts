import type { CheckedDocument } from "./document.ts";

const EMPTY = { audit: {}, alerts: [], undo: {}, sandbox: {}, secrets: {}, programs: {}, tools: {}, tests: [] };

/** The parts of a policy that are not rules. */
export type Settings = { readonly [Key in keyof typeof EMPTY]: NonNullable<CheckedDocument[Key]> };

/** Lists add up; any other value replaces the earlier one. */
function merged(earlier: unknown, later: unknown, depth: number): unknown {
  if (later === undefined) return earlier;
  if (Array.isArray(earlier) && Array.isArray(later)) return [...earlier, ...later];
  if (depth === 0) return later;
  const result: Record<string, unknown> = { ...(earlier as object) };
  for (const [key, value] of Object.entries(later as object)) result[key] = merged(result[key], value, depth - 1);
  return result;
}

export function mergeSettings(documents: readonly CheckedDocument[]): Settings {
  const sections = Object.entries(EMPTY).map(([key, empty]) => [
    key,
    documents.reduce<unknown>((all, document) => merged(all, document[key as keyof Settings], 1), empty),
  ]);
  return Object.fromEntries(sections);
}
