import type { Effect } from "../../core/model/effect.ts";
import { AmbitError } from "../../core/model/errors.ts";
import type { Operation } from "../../core/model/operation.ts";
import { requestTo } from "../../core/policy/request-readings.ts";
import { type ServerFolders, serverPath } from "./server-path.ts";

export type ToolInput = Readonly<Record<string, unknown>>;

/** What a tool of a reference MCP server does, read from that server's source. */
export interface KnownTool {
  /** The arguments that hold a path or a list of paths. */
  readonly paths: readonly string[];
  /** Unless these operations can be allowed, no call of the tool can pass. */
  readonly needs: readonly Operation[];
  /** Its input's paths are absolute by now. */
  effects(input: ToolInput): Effect[];
}

export interface KnownServer {
  /** The name that the server gives in its `serverInfo`. */
  readonly identity: string;
  /** Tools that together identify the server under another name. */
  readonly signature: readonly string[];
  readonly tools: Readonly<Record<string, KnownTool>>;
  readonly prompts?: Readonly<Record<string, KnownTool>>;
  /** A tool that lists its folders. Relative paths start from the first, not from its working directory. */
  readonly foldersTool?: string;
}

function text(input: ToolInput, name: string): string {
  const value = input[name];
  if (typeof value !== "string") throw new AmbitError(`The argument "${name}" must be a string.`);
  return value;
}

function texts(input: ToolInput, name: string): string[] {
  const value = input[name];
  if (!Array.isArray(value) || value.some((each) => typeof each !== "string")) {
    throw new AmbitError(`The argument "${name}" must be a list of strings.`);
  }
  return value;
}

const onPath = (op: "read" | "write", more?: { folder: true }): KnownTool => ({
  paths: ["path"],
  needs: [op],
  effects: (input) => [{ op, target: text(input, "path"), ...more }],
});

const FILESYSTEM: KnownServer = {
  identity: "secure-filesystem-server",
  signature: ["list_allowed_directories", "read_multiple_files"],
  foldersTool: "list_allowed_directories",
  tools: {
    read_file: onPath("read"),
    read_text_file: onPath("read"),
    read_media_file: onPath("read"),
    get_file_info: onPath("read"),
    list_directory: onPath("read"),
    list_directory_with_sizes: onPath("read"),
    // These two return names only, and do not descend through symlinks.
    directory_tree: onPath("read"),
    search_files: onPath("read"),
    write_file: onPath("write"),
    create_directory: onPath("write", { folder: true }),
    list_allowed_directories: { paths: [], needs: [], effects: () => [] },
    read_multiple_files: {
      paths: ["paths"],
      needs: ["read"],
      effects: (input) => texts(input, "paths").map((target) => ({ op: "read", target })),
    },
    edit_file: {
      paths: ["path"],
      needs: ["read"],
      // It answers with a diff, so even a dry run shows the file.
      effects: (input) =>
        (input.dryRun === true ? (["read"] as const) : (["read", "write"] as const)).map((op) => ({
          op,
          target: text(input, "path"),
        })),
    },
    move_file: {
      paths: ["source", "destination"],
      needs: ["write"],
      effects: (input) => [{ op: "move", from: text(input, "source"), target: text(input, "destination") }],
    },
  },
};

const GIT_WORDS = ["target", "revision", "branch_name", "base_branch", "contains", "not_contains"];

function onRepository(op: "read" | "write", more?: (repository: string, input: ToolInput) => Effect[]): KnownTool {
  return {
    paths: ["repo_path"],
    needs: [op],
    effects(input) {
      const target = text(input, "repo_path");
      if (target.includes("$")) throw new AmbitError('The server expands "$" in "repo_path". Spell the path out.');
      const option = GIT_WORDS.find((name) => typeof input[name] === "string" && input[name].startsWith("-"));
      if (option) throw new AmbitError(`Git would take "${option}" for an option. Name a revision or a branch.`);
      const changes: Effect[] = op === "write" ? [{ op, target, folder: true }] : [];
      return [{ op: "read", target }, ...changes, ...(more?.(target, input) ?? [])];
    },
  };
}

/** A file in git's index can be shown afterwards, so `git add` reads it. A pattern may match any file. */
function stagedFiles(repository: string, input: ToolInput): Effect[] {
  return texts(input, "files").map((file) => ({
    op: "read",
    target: /^:|[*?[]/.test(file) ? repository : file.startsWith("/") ? file : `${repository}/${file}`,
    reach: "tree",
    walk: { skipIgnored: true, excludeFolders: [".git"] },
  }));
}

const GIT: KnownServer = {
  identity: "mcp-git",
  signature: ["git_status", "git_diff_unstaged", "git_diff_staged"],
  tools: {
    git_status: onRepository("read"),
    git_diff_unstaged: onRepository("read"),
    git_diff_staged: onRepository("read"),
    git_diff: onRepository("read"),
    git_log: onRepository("read"),
    git_show: onRepository("read"),
    git_branch: onRepository("read"),
    git_add: onRepository("write", stagedFiles),
    git_commit: onRepository("write"),
    git_reset: onRepository("write"),
    git_create_branch: onRepository("write"),
    git_checkout: onRepository("write"),
  },
};

const FETCH_URL: KnownTool = {
  paths: [],
  needs: ["network"],
  effects: (input) => [{ op: "network", target: text(input, "url"), request: requestTo(text(input, "url")) }],
};

const FETCH: KnownServer = {
  identity: "mcp-fetch",
  signature: ["fetch"],
  tools: { fetch: FETCH_URL },
  prompts: { fetch: FETCH_URL },
};

const KNOWN_SERVERS = [FILESYSTEM, GIT, FETCH];

/** One common tool name proves nothing, unless the server has no other tool. */
export function recogniseServer(identity: unknown, tools: readonly string[]): KnownServer | undefined {
  const offersSignature = ({ signature }: KnownServer): boolean =>
    signature.every((name) => tools.includes(name)) && (signature.length > 1 || tools.length === 1);
  return KNOWN_SERVERS.find((server) => server.identity === identity) ?? KNOWN_SERVERS.find(offersSignature);
}

export function knownTool(tools: KnownServer["tools"] | undefined, name: string): KnownTool | undefined {
  return tools && Object.hasOwn(tools, name) ? tools[name] : undefined;
}

/** The input with each path spelled so that it has one reading only; the same object if each already was. */
export function withServerPaths(tool: KnownTool, input: ToolInput, places: ServerFolders): ToolInput {
  const spell = (value: unknown): unknown => (typeof value === "string" ? serverPath(value, places) : value);
  let spelled = input;
  for (const name of tool.paths) {
    const given = input[name];
    const value = Array.isArray(given) ? given.map(spell) : spell(given);
    if (value !== given) spelled = { ...spelled, [name]: value };
  }
  return spelled;
}

/** The effects of a reference server's tool, going by its name alone. `undefined` if none fits the name and input. */
export function knownToolEffects(name: string, input: ToolInput, places: ServerFolders): Effect[] | undefined {
  const tool = KNOWN_SERVERS.map((server) => knownTool(server.tools, name)).find(Boolean);
  try {
    return tool?.effects(withServerPaths(tool, input, places));
  } catch (error) {
    if (error instanceof AmbitError) return undefined;
    throw error;
  }
}
