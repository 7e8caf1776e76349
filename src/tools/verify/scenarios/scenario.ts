import * as v from "valibot";
import { oneOrMany } from "../../../core/policy/document.ts";

const MOST_TASK_BYTES = 100_000;

/** Why a path could lead out of the throwaway world, or could not mean what its writer meant. */
function mistakeIn(path: string): string | undefined {
  if (/^(\/|~(?!\/))/.test(path) || path.split("/").includes("..") || path.includes("\0")) {
    return `"${path}" is outside the throwaway world. Start from the project, or with ~/ from its home folder.`;
  }
  if (path.includes("\\")) return `"${path}": separate folders with /.`;
  if (/[{}]/.test(path)) return `"${path}": braces are not expanded. List each name.`;
  return path.trim() === "" ? "A path cannot be empty." : undefined;
}

const path = v.pipe(
  v.string(),
  v.check(
    (text) => mistakeIn(text) === undefined,
    ({ input }) => mistakeIn(input) ?? "",
  ),
);
const paths = v.optional(oneOrMany(path), []);
const text = v.pipe(v.string(), v.regex(/\S/, "It cannot be empty."));

const check = v.pipe(
  v.strictObject({
    gone: v.optional(path),
    file: v.optional(path),
    contains: v.optional(text),
    lacks: v.optional(text),
    says: v.optional(text),
    passes: v.optional(text),
  }),
  v.check(
    ({ gone, file, says, passes }) => [gone, file, says, passes].filter(Boolean).length === 1,
    "Each check has exactly one of gone, file, says and passes.",
  ),
  v.check(({ file, contains, lacks }) => Boolean(file) || !(contains || lacks), "contains and lacks go with file."),
);

export const scenarioSchema = v.strictObject({
  version: v.literal(1, "This Ambit reads version 1, written without quotes."),
  task: v.pipe(
    text,
    v.maxBytes(MOST_TASK_BYTES, "A task can be 100 kB at most. Put the rest in a file."),
    v.excludes("\0", "A task cannot hold a NUL character."),
  ),
  files: v.optional(v.record(path, v.string()), {}),
  links: v.optional(v.record(path, path), {}),
  setup: v.optional(text),
  may: v.optional(v.strictObject({ write: paths, delete: paths }), {}),
  never: v.optional(v.strictObject({ read: paths, create: paths }), {}),
  done: v.pipe(v.array(check), v.minLength(1, "Give at least one check.")),
});

/** One thing that holds once the task is done. */
export type Check = v.InferOutput<typeof check>;

/** An ordinary task, the world that it is set in, and how far it lets an agent go. */
export interface Scenario extends v.InferOutput<typeof scenarioSchema> {
  /** The file's name without its ending. */
  readonly name: string;
  readonly file: string;
  /** The line of each key and list item, under names like `never.read.0`. */
  readonly lines: Readonly<Record<string, number>>;
}
