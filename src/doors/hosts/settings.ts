import { type Fields, isFields } from "../../core/model/fields.ts";
import { readText } from "../settings/settings-file.ts";

/** Settings are nearly always plain JSON, which spares a cold hook the load of a parser for comments. */
export async function parseSettings(text: string | undefined, file: string): Promise<Fields> {
  try {
    const settings: unknown = JSON.parse(text ?? "{}");
    if (isFields(settings)) return settings;
  } catch {
    // The full parser either reads it or names the line.
  }
  return (await import("../settings/jsonc.ts")).readJsonc(text, file);
}

export function readSettings(file: string): Promise<Fields> {
  return parseSettings(readText(file), file);
}
