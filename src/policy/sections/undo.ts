import * as v from "valibot";

export const undoSection = v.strictObject({
  /** Paths and globs that can be made again, and so are not kept. */
  skip: v.optional(v.array(v.string())),
});

export type UndoSettings = v.InferOutput<typeof undoSection>;
