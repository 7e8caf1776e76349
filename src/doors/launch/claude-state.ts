import { unlessThrown } from "../../core/model/errors.ts";
import { type Fields, isFields } from "../../core/model/fields.ts";
import { isWithin } from "../../core/model/paths.ts";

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

function fieldsOf(value: unknown): Fields {
  return isFields(value) ? value : {};
}
