import * as v from "valibot";
import { UsageError } from "../../core/model/errors.ts";
import { OPERATIONS } from "../../core/model/operation.ts";
import { OUTCOMES } from "../../core/model/outcome.ts";
import type { ActivityQuery } from "../review/shapes.ts";
import { type Actions, type InputOf, MOST_ROWS } from "./protocol.ts";

const MOST_BARS = 200;

const nothing = v.strictObject({});
const id = v.string();
const flag = v.optional(v.boolean());
const text = v.optional(v.string());
const number = v.optional(v.number());
const op = v.optional(v.picklist(OPERATIONS));
const request = { id, time: v.number() };
const session = { session: v.string(), project: v.string() };
const undoTarget = v.union([
  v.strictObject({ id }),
  v.strictObject({ ...session, paths: v.optional(v.array(v.string())) }),
]);

function countUpTo(most = Number.MAX_SAFE_INTEGER): v.GenericSchema<number> {
  return v.pipe(v.number(), v.integer(), v.minValue(1), v.maxValue(most));
}

export const ACTION_INPUTS: { readonly [Name in keyof Actions]: v.GenericSchema<InputOf<Name>> } = {
  overview: nothing,
  sessions: v.strictObject({ project: text, count: countUpTo() }),
  session: v.strictObject(session),
  diff: v.strictObject({
    of: v.union([v.strictObject(session), v.strictObject(request)]),
    path: v.string(),
    from: v.optional(countUpTo()),
  }),
  request: v.strictObject(request),
  outcome: v.strictObject(request),
  rules: v.strictObject({ ...request, session: flag }),
  approve: v.strictObject({ ...request, remember: flag, session: flag, force: flag, shown: text }),
  reject: v.strictObject(request),
  revoke: v.strictObject({ id }),
  unfreeze: v.strictObject({ agent: v.string() }),
  undoable: nothing,
  previewUndo: undoTarget,
  undo: v.strictObject({
    target: undoTarget,
    newer: v.optional(v.picklist(["refuse", "keep", "overwrite"])),
    shown: v.string(),
  }),
  check: v.strictObject({ op, target: v.string(), input: text, context: text, sandbox: flag }),
  remedy: v.strictObject({ id, seq: v.number() }),
  report: nothing,
};

export const TIMELINE_INPUT: v.GenericSchema<ActivityQuery> = v.strictObject({
  rows: countUpTo(MOST_ROWS),
  chart: v.strictObject({ bars: countUpTo(MOST_BARS), minutes: countUpTo() }),
  agent: text,
  session: text,
  project: text,
  op,
  outcomes: v.optional(v.array(v.picklist(OUTCOMES))),
  text,
  since: number,
  until: number,
  before: number,
});

export function parseInput<Input>(schema: v.GenericSchema<Input>, body: string): Input {
  const parsed = v.safeParse(v.pipe(v.string(), v.parseJson(), v.unknown(), schema as v.GenericSchema), body);
  if (!parsed.success) throw new UsageError(v.summarize(parsed.issues));
  return parsed.output as Input;
}
