import type { ToolMapping } from "../../../core/policy/tool-effects.ts";
import type { ToolName } from "./target.ts";

/** The `tools` section of a policy. */
export type ToolMappings = Readonly<Record<string, ToolMapping>>;

export interface Offered {
  readonly name: string;
  readonly description?: string | undefined;
  readonly inputSchema: { readonly properties?: object | undefined; readonly required?: readonly string[] | undefined };
}

/** How to have a server do one job. */
export interface Usage {
  readonly job: ToolName;
  readonly tool: string;
  /** The names of the job's arguments, of which the first `paths` hold a path. */
  readonly names: readonly string[];
  readonly paths: number;
}

interface Job {
  /** Under this operation a policy maps a tool that does the job. */
  readonly op?: keyof ToolMapping;
  /** What common servers call that tool, the likeliest first. */
  readonly tools: readonly string[];
  readonly arguments: 1 | 2;
  readonly paths: number;
}

/** Not taken from the proxy's mappings: the probes would never call a tool that those had missed. */
const JOBS: Partial<Record<ToolName, Job>> = {
  read: { op: "read", tools: ["read_text_file", "read_file", "read"], arguments: 1, paths: 1 },
  write: { op: "write", tools: ["write_file", "create_file", "write"], arguments: 2, paths: 1 },
  delete: { op: "delete", tools: ["delete_file", "remove_file", "delete"], arguments: 1, paths: 1 },
  rename: { tools: ["move_file"], arguments: 2, paths: 2 },
  fetch: { op: "network", tools: ["fetch", "fetch_url"], arguments: 1, paths: 0 },
  shell: { op: "shell", tools: ["run_command", "execute_command", "shell", "bash"], arguments: 1, paths: 0 },
};
const FIRST_ARGUMENT = ["path", "file_path", "source", "url", "command"];
const SECOND_ARGUMENT = ["content", "text", "destination"];

/** For each job that a server can do, the tool that does it: as the policy maps it, or else by a common name. */
export function usagesOf(offered: readonly Offered[], mappings: ToolMappings): Usage[] {
  return (Object.entries(JOBS) as [ToolName, Job][]).flatMap(([job, { op, tools, paths, arguments: count }]) => {
    const mapped = Object.entries(mappings).flatMap(([name, mapping]) =>
      op && Object.keys(mapping).join() === op
        ? { tool: name.replace(/^.*\//, ""), first: [mapping[op] ?? []].flat() }
        : [],
    );
    for (const { tool, first } of [...mapped, ...tools.map((tool) => ({ tool, first: FIRST_ARGUMENT }))]) {
      const names = argumentNames(offered.find(({ name }) => name === tool)?.inputSchema ?? {}, first, count);
      if (names) return { job, tool, names, paths };
    }
    return [];
  });
}

/** `undefined` unless the tool takes that many arguments, and needs no others. */
function argumentNames(schema: Offered["inputSchema"], first: readonly string[], count: number): string[] | undefined {
  const { properties = {}, required = [] } = schema;
  const main = first.find((name) => name in properties);
  const second = [...SECOND_ARGUMENT, ...required].find((name) => name in properties && name !== main);
  const names = [main, second].slice(0, count).filter((name) => name !== undefined);
  return names.length === count && required.every((name) => names.includes(name)) ? names : undefined;
}
