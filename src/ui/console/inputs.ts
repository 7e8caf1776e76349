import * as v from "valibot";
import { UsageError } from "../../core/model/errors.ts";
import { OPERATIONS } from "../../core/model/operation.ts";
import { type Actions, type InputOf, KINDS, MOST_ROWS, PERIODS, type TimelineQuery } from "./protocol.ts";

const nothing = v.strictObject({});
const id = v.string();
const request = { id, time: v.number() };
const flag = v.optional(v.boolean());

export const ACTION_INPUTS: { readonly [Name in keyof Actions]: v.GenericSchema<InputOf<Name>> } = {
  overview: nothing,
  request: v.strictObject(request),
  rules: v.strictObject({ ...request, session: flag }),
  approve: v.strictObject({ ...request, remember: flag, session: flag, force: flag }),
  reject: v.strictObject(request),
  revoke: v.strictObject({ id }),
  unfreeze: v.strictObject({ agent: v.string() }),
  undoable: nothing,
  previewUndo: v.strictObject({ id }),
  undo: v.strictObject({ id, newer: v.optional(v.picklist(["refuse", "keep", "overwrite"])) }),
  check: v.strictObject({ op: v.picklist(OPERATIONS), target: v.string(), sandbox: flag }),
  report: nothing,
};

export const TIMELINE_INPUT: v.GenericSchema<TimelineQuery> = v.strictObject({
  period: v.picklist(Object.keys(PERIODS) as (keyof typeof PERIODS)[]),
  rows: v.pipe(v.number(), v.integer(), v.minValue(1), v.maxValue(MOST_ROWS)),
  agent: v.optional(v.string()),
  op: v.optional(v.picklist(OPERATIONS)),
  kind: v.optional(v.picklist(KINDS)),
  text: v.optional(v.string()),
  until: v.optional(v.number()),
});

export function parseInput<Input>(schema: v.GenericSchema<Input>, body: string): Input {
  const parsed = v.safeParse(v.pipe(v.string(), v.parseJson(), v.unknown(), schema as v.GenericSchema), body);
  if (!parsed.success) throw new UsageError(v.summarize(parsed.issues));
  return parsed.output as Input;
}
