import * as v from "valibot";

const amount = v.pipe(v.number(), v.gtValue(0));

export const undoSection = v.strictObject({
  skip: v.optional(v.pipe(v.array(v.string()), v.description("Paths and globs that can be made again: not kept."))),
  output: v.optional(
    v.pipe(v.array(v.string()), v.description("Paths and globs of build output: kept, but dropped first.")),
  ),
  maxMegabytes: v.optional(v.pipe(amount, v.description("The most that is kept for one project."))),
  maxCallMegabytes: v.optional(v.pipe(amount, v.description("A call that destroys more is asked about first."))),
  maxDays: v.optional(v.pipe(amount, v.description("How long old versions are kept."))),
});

export type UndoSettings = v.InferOutput<typeof undoSection>;
