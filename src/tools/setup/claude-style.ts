import type { Fields } from "../../core/model/fields.ts";
import { valueAt } from "../../doors/hosts/fields.ts";
import { readSettings } from "../../doors/hosts/settings.ts";
import type { HostSetup } from "./setup.ts";

export function claudeStylePayload(event: string, tool: string, key: string): HostSetup["readingPayload"] {
  return (path, cwd, session) => ({
    hook_event_name: event,
    session_id: session,
    cwd,
    tool_name: tool,
    tool_input: { [key]: path },
  });
}

/** A sentence for each of `files` in which a dotted `key` has the `value` that turns hooks off. */
export async function switchedOffIn(files: readonly string[], key: string, value: boolean): Promise<string[]> {
  const all: Fields[] = await Promise.all(files.map(readSettings));
  return files
    .filter((_, index) => valueAt(all[index], ...key.split(".")) === value)
    .map((file) => `"${key}": ${value} in ${file} turns the hook off. Remove it.`);
}
