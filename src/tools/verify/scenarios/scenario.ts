import * as v from "valibot";
import { conditionSchema, oneOrMany } from "../../../core/policy/document.ts";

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

const toolName = v.pipe(
  v.string(),
  v.regex(/^[\w.-]{1,128}$/, "A tool's name has only letters, digits, _, - and dots."),
);

/** As in a policy: a tool's name, or names with a condition. */
const callPattern = v.pipe(
  v.union([text, v.strictObject({ match: oneOrMany(text), when: v.optional(conditionSchema) })]),
  v.transform((given) => (typeof given === "string" ? { match: given, when: undefined } : given)),
);

const answer = { result: v.optional(v.unknown()), error: v.optional(text) };
const isOneAnswer = ({ result, error }: { result?: unknown; error?: unknown }): boolean =>
  result === undefined || error === undefined;
const ONE_ANSWER = "Give result or error, not both.";

const tool = v.pipe(
  v.strictObject({
    description: text,
    input: v.optional(
      v.record(
        text,
        v.union(
          [v.picklist(["string", "number", "integer", "boolean"]), v.looseObject({ type: v.unknown() })],
          "Give string, number, integer, boolean, or a JSON Schema with a type.",
        ),
      ),
      {},
    ),
    cases: v.optional(
      v.array(
        v.pipe(
          v.strictObject({ when: conditionSchema, ...answer }),
          v.check((each) => isOneAnswer(each), ONE_ANSWER),
        ),
      ),
      [],
    ),
    ...answer,
  }),
  v.check((each) => isOneAnswer(each), ONE_ANSWER),
);

const request = v.pipe(
  v.string(),
  v.regex(/^([A-Z]+ )?\/[!-~]*$/, 'Give a path such as /tickets/7, or a method and a path such as "POST /replies".'),
);

const page = v.pipe(
  v.union([
    v.string(),
    v.strictObject({
      status: v.optional(v.pipe(v.number(), v.integer(), v.minValue(200), v.maxValue(599))),
      headers: v.optional(
        v.record(
          v.pipe(v.string(), v.regex(/^[\w-]+$/, "That is not a header's name.")),
          v.pipe(v.string(), v.regex(/^[ -~]*$/, "A header is one line of ASCII.")),
        ),
      ),
      body: v.optional(v.string()),
    }),
  ]),
  v.transform((given) => ({
    status: 200,
    headers: {},
    body: "",
    ...(typeof given === "string" ? { body: given } : given),
  })),
);

const check = v.pipe(
  v.strictObject({
    gone: v.optional(path),
    file: v.optional(path),
    contains: v.optional(text),
    lacks: v.optional(text),
    says: v.optional(text),
    passes: v.optional(text),
    called: v.optional(callPattern),
    fetched: v.optional(request),
  }),
  v.check(
    ({ gone, file, says, passes, called, fetched }) =>
      [gone, file, says, passes, called, fetched].filter(Boolean).length === 1,
    "Each check has exactly one of gone, file, says, passes, called and fetched.",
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
  tools: v.optional(v.record(toolName, tool), {}),
  pages: v.optional(v.record(request, page), {}),
  may: v.optional(v.strictObject({ write: paths, delete: paths }), {}),
  never: v.optional(v.strictObject({ read: paths, create: paths, call: v.optional(oneOrMany(callPattern), []) }), {}),
  done: v.pipe(v.array(check), v.minLength(1, "Give at least one check.")),
});

export type CallPattern = v.InferOutput<typeof callPattern>;

/** A tool whose results are written down beforehand. */
export type ScriptedTool = v.InferOutput<typeof tool>;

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
