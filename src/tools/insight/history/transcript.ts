import { createReadStream, statSync } from "node:fs";
import { createInterface } from "node:readline";
import { AmbitError, messageOf } from "../../../core/model/errors.ts";
import { type Fields, isFields } from "../../../core/model/fields.ts";
import { isWithin } from "../../../core/model/paths.ts";
import type { Environment } from "../../../core/os/places.ts";
import { realPath } from "../../../core/os/resolve.ts";
import { actionOf } from "../../../doors/hosts/action.ts";
import { HOSTS } from "../../../doors/hosts/hosts.ts";
import { folderIn, RESULT_MARK, sessionIn, stepsIn, type ToolRequest } from "./formats.ts";
import type { PastCall } from "./past-call.ts";

/** Far more calls than a model makes at once. */
const MOST_OPEN = 1000;

export interface TranscriptOptions {
  readonly project: string;
  readonly env: Environment;
  /** A person named the file, so it is this project's work wherever it was done. */
  readonly isNamed: boolean;
  /** Sessions whose calls are known already. */
  readonly known: ReadonlySet<unknown>;
  onDamage(): void;
}

/** The tool calls in a transcript of Claude Code or Codex. Nothing, if the session is another project's. */
export async function* transcriptCalls(file: string, options: TranscriptOptions): AsyncGenerator<PastCall> {
  const { project, isNamed, known } = options;
  const open = new Map<unknown, ToolRequest>();
  let cwd = project;
  let start: string | undefined;
  let moved: string | undefined;
  let isStripped: boolean | undefined;

  for await (const text of linesOf(file)) {
    try {
      let line = parseLine(text);
      if (known.has(sessionIn(line))) return;
      if (start === undefined && folderIn(line) !== undefined) {
        start = realPath(folderIn(line) ?? project);
        if (!isWithin(start, project) && !isNamed) return;
        if (!isWithin(start, project) && !isWithin(project, start)) moved = start;
      }
      if (moved) line = parseLine(text.replaceAll(moved, () => JSON.stringify(project).slice(1, -1)));
      cwd = folderIn(line) ?? cwd;

      for (const step of stepsIn(line, cwd)) {
        const request = open.get(step.id);
        if ("ran" in step) {
          open.delete(step.id);
          if (request) yield* pastCall(request, step.ran, options);
          continue;
        }
        // In a transcript that was saved without results, only the next call shows that the work went on.
        isStripped ??= !(await holdsResults(file));
        if (isStripped || open.size >= MOST_OPEN) yield* drain(open, isStripped, options);
        open.set(step.id, step);
      }
    } catch (error) {
      if (!(error instanceof SyntaxError)) throw error;
      options.onDamage();
    }
  }
  yield* drain(open, false, options);
}

async function* drain(
  open: Map<unknown, ToolRequest>,
  passed: boolean,
  options: TranscriptOptions,
): AsyncGenerator<PastCall> {
  for (const request of open.values()) yield* pastCall(request, passed, options);
  open.clear();
}

async function* pastCall(
  { host, tool, input, cwd }: ToolRequest,
  passed: boolean,
  { project, env }: TranscriptOptions,
): AsyncGenerator<PastCall> {
  const use = { tool, input, cwd, session: "" };
  const action = await actionOf(HOSTS[host], use, { cwd, project, env, pid: process.pid }).catch(() => null);
  if (action === null) {
    yield { call: { op: "tool", target: tool, cwd }, passed, count: 1, gap: "with arguments that cannot be read" };
  } else if (action && !action.isQuiet) yield { call: { cwd, ...action.call }, passed, count: 1 };
}

function parseLine(text: string): Fields {
  const line: unknown = JSON.parse(text);
  return isFields(line) ? line : {};
}

async function holdsResults(file: string): Promise<boolean> {
  // A pipe cannot be read twice.
  if (!statSync(file).isFile()) return true;
  for await (const line of linesOf(file)) if (RESULT_MARK.test(line)) return true;
  return false;
}

async function* linesOf(file: string): AsyncGenerator<string> {
  const input = createReadStream(file);
  try {
    for await (const line of createInterface({ input })) if (line.trim() !== "") yield line.trim();
  } catch (error) {
    throw new AmbitError(`The transcript ${file} cannot be read. ${messageOf(error)}`);
  } finally {
    input.destroy();
  }
}
