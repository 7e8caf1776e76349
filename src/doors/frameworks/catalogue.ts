import { dirname } from "node:path";
import { type StandardJsonSchema, toStandardJsonSchema } from "@valibot/to-json-schema";
import * as v from "valibot";
import { missingFolders } from "../../core/files/folders.ts";
import type { Call } from "../../core/model/call.ts";
import type { Effect } from "../../core/model/effect.ts";
import { UsageError } from "../../core/model/errors.ts";
import { tokenHeaders } from "../../core/network/token-headers.ts";
import { requestTo } from "../../core/policy/request-readings.ts";
import { type Guard, pipelineOf } from "../library/guard.ts";
import { beginningOf, capped, linesOf } from "./excerpt.ts";
import { search } from "./search.ts";

export const COMMAND_TIMEOUT_MS = 600_000;
const FETCH_TIMEOUT_MS = 60_000;

/** A tool that acts only through the guard. */
export interface ReadyToolSpec<Input = unknown> {
  readonly description: string;
  readonly inputSchema: StandardJsonSchema<Input, Input>;
  /** The effects that the tool is about to request, so that a framework can pause before it starts. */
  plan(guard: Guard, input: unknown): readonly Effect[] | Call;
  act(guard: Guard, input: unknown, signal?: AbortSignal): Promise<string>;
}

function define<Entries extends v.ObjectEntries, Input = v.InferOutput<v.ObjectSchema<Entries, undefined>>>(
  description: string,
  entries: Entries,
  plan: (input: Input, guard: Guard) => readonly Effect[] | Call,
  act: (input: Input, guard: Guard, signal?: AbortSignal) => Promise<string>,
): ReadyToolSpec<v.InferInput<v.ObjectSchema<Entries, undefined>>> {
  const schema = v.object(entries);
  const parsed = (input: unknown): Input => {
    const result = v.safeParse(schema, input);
    if (!result.success) throw new UsageError(v.summarize(result.issues));
    return result.output as Input;
  };
  return {
    description,
    inputSchema: toStandardJsonSchema(schema) as never,
    plan: (guard, input) => plan(parsed(input), guard),
    act: async (guard, input, signal) => {
      const result = await act(parsed(input), guard, signal);
      return pipelineOf(guard).mask("checked").inText(result);
    },
  };
}

function text(description: string): v.GenericSchema<string> {
  return v.pipe(v.string(), v.description(description));
}

const path = text("Absolute, or relative to the working folder");
const count = v.pipe(v.number(), v.integer(), v.minValue(1));

export const READY_TOOLS = {
  read: define(
    "Read a text file, or `lines` lines of it from line `from` (the first is 1).",
    { path, from: v.optional(count), lines: v.optional(count) },
    ({ path }) => [{ op: "read", target: path }],
    async ({ path, from = 1, lines = Number.POSITIVE_INFINITY }, guard) => {
      const chunks = (await guard.fs.open(path)).createReadStream({ encoding: "utf8" });
      return capped(await beginningOf(linesOf(chunks, from, lines)), "Read the rest with `from` and `lines`.");
    },
  ),

  write: define(
    "Create a file with its folders, or replace all of its content.",
    { path, content: v.string() },
    ({ path }, guard) => [{ op: "write", target: path }, ...missingFolders(pipelineOf(guard), dirname(path))],
    async ({ path, content }, guard) => {
      const lacksFolder = missingFolders(pipelineOf(guard), dirname(path)).length > 0;
      if (lacksFolder) await guard.fs.mkdir(dirname(path), { recursive: true });
      await guard.fs.writeFile(path, content);
      return `Wrote ${path}.`;
    },
  ),

  edit: define(
    "Replace one piece of text in a file.",
    { path, old: text("Must occur in the file exactly once"), new: v.string() },
    ({ path }) => [
      { op: "write", target: path },
      { op: "read", target: path },
    ],
    async ({ path, old, new: replacement }, guard) => {
      // As bytes, so that the rest of a file which is not UTF-8 stays as it is.
      const content = await guard.fs.readFile(path);
      const at = content.indexOf(old);
      if (at < 0) throw new UsageError(`${path} does not hold that text. Read the file again.`);
      if (content.includes(old, at + 1) || old === "") {
        throw new UsageError(`${path} holds that text more than once. Give more of what surrounds it.`);
      }
      const parts = [content.subarray(0, at), Buffer.from(replacement), content.subarray(at + Buffer.byteLength(old))];
      await guard.fs.writeFile(path, Buffer.concat(parts));
      return `Edited ${path}.`;
    },
  ),

  list: define(
    "List a folder. The names of folders end in a slash.",
    { path: v.optional(path, ".") },
    ({ path }) => [{ op: "read", target: path, folder: true }],
    async ({ path }, guard) => {
      const entries = await guard.fs.readdir(path, { withFileTypes: true });
      const names = entries.map((entry) => (entry.isDirectory() ? `${entry.name}/` : entry.name));
      return capped(names.sort().join("\n") || "The folder is empty.", "Use search to find a file.");
    },
  ),

  search: define(
    "Find the lines that hold some text, in a file or below a folder. Skips .git and node_modules.",
    {
      text: text("Plain text, not a regular expression"),
      path: v.optional(path, "."),
      glob: v.optional(text("Only files that match, such as *.ts")),
      ignoreCase: v.optional(v.boolean()),
    },
    ({ path }, guard) => {
      // Inside the bounds a search passes over what is protected. Outside them, the question is about the whole tree.
      const read = { op: "read", target: path } as const;
      return [guard.check(read).verdict === "allow" ? read : { ...read, reach: "tree" }];
    },
    (input, guard) => search(guard, input),
  ),

  delete: define(
    "Delete a file, or with `recursive` a folder and all in it.",
    { path, recursive: v.optional(v.boolean()) },
    ({ path, recursive }) => [{ op: "delete", target: path, ...(recursive && { reach: "tree" }) }],
    async ({ path, recursive = false }, guard) => {
      await guard.fs.rm(path, { recursive });
      return `Deleted ${path}.`;
    },
  ),

  fetch: define(
    "Fetch a URL with GET. Gives the status and the text of the response.",
    { url: v.string() },
    ({ url }) => [{ op: "network", target: url, request: requestTo(url) }],
    async ({ url }, guard, signal) => {
      const limits = [AbortSignal.timeout(FETCH_TIMEOUT_MS), ...(signal ? [signal] : [])];
      const headers = Object.fromEntries(tokenHeaders(pipelineOf(guard), url));
      const response = await guard.fetch(url, { headers, signal: AbortSignal.any(limits) });
      const body = await beginningOf(response.body?.pipeThrough(new TextDecoderStream()) ?? []);
      return `HTTP ${response.status}\n\n${capped(body, "The response is longer.")}`;
    },
  ),

  shell: define(
    "Run a bash command. Gives its exit status and output.",
    { command: v.string() },
    ({ command }) => ({ op: "shell", target: command }),
    async ({ command }, guard, signal) => {
      const { exitCode, stdout, stderr } = await guard.shell(command, { timeout: COMMAND_TIMEOUT_MS, signal });
      const output = [stdout, stderr].filter(Boolean).map((stream) => capped(stream, "Filter the output."));
      return [`Exit status ${exitCode}`, ...output].join("\n");
    },
  ),
};

export type ReadyToolName = keyof typeof READY_TOOLS;
export type ReadyInput<Name extends ReadyToolName> =
  (typeof READY_TOOLS)[Name] extends ReadyToolSpec<infer Input> ? Input : never;
