// Each launch gets a new copy of the settings. These carry over what a person answered on a first run, and nothing else.
import { unlessThrown } from "../../core/model/errors.ts";
import { type Fields, fieldsOf } from "../../core/model/fields.ts";
import { isWithin } from "../../core/model/paths.ts";
import { valueAt } from "../hosts/fields.ts";
import { editJsonc, readJsonc } from "../settings/jsonc.ts";

const FIRST_RUN = ["hasCompletedOnboarding", "theme", "customApiKeyResponses", "oauthAccount"];

/**
 * The `.claude.json` of a launch. It lacks other projects, whose servers hold keys. Of the last launch's own it keeps
 * only the answers to first-run questions.
 */
export function claudeState(real: Buffer | undefined, last: Buffer | undefined, project: string): string {
  const [users, own] = [real, last].map((bytes) => fieldsOf(unlessThrown(() => JSON.parse(`${bytes}`)))) as [
    Fields,
    Fields,
  ];
  const projects = Object.fromEntries(
    Object.entries(fieldsOf(users.projects)).filter(
      ([folder]) => isWithin(folder, project) || isWithin(project, folder),
    ),
  );
  for (const [folder, entry] of Object.entries(fieldsOf(own.projects)))
    if (fieldsOf(entry).hasTrustDialogAccepted === true)
      projects[folder] = { ...fieldsOf(projects[folder]), hasTrustDialogAccepted: true };
  return JSON.stringify({ ...Object.fromEntries(FIRST_RUN.map((key) => [key, own[key]])), ...users, projects });
}

/** Codex asks whether a folder is trusted. */
export function codexConfig(real: Buffer | undefined, last: Buffer | undefined, project: string): string {
  const [text, table] = [`${real ?? ""}`, `[projects.${JSON.stringify(project)}]`];
  const trust = `${table}\ntrust_level = "trusted"\n`;
  const isCarried = last?.includes(trust) && !text.includes(project) && !/^\s*projects\s*=/m.test(text);
  return isCarried ? `${text}\n${trust}` : text;
}

/** Gemini CLI and Qwen Code ask how to log in. */
export function withLoginMethod(real: Buffer | undefined, last: Buffer | undefined): string {
  const path = ["security", "auth", "selectedType"];
  const [users, own] = [real, last].map((bytes) =>
    valueAt(
      unlessThrown(() => readJsonc(bytes?.toString(), "")),
      ...path,
    ),
  );
  return users === undefined && typeof own === "string" ? editJsonc(real?.toString(), path, own) : `${real ?? "{}"}`;
}
