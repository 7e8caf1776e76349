import * as v from "valibot";
import { VERDICTS } from "../../model/decision.ts";
import { OPERATIONS } from "../../model/operation.ts";

/** What the application tells a guard. */
export const contextSchema = v.record(v.string(), v.unknown());

const earlierCallsSchema = v.array(
  v.strictObject({ tool: v.string(), input: v.optional(v.unknown()), result: v.optional(v.unknown()) }),
);

/** What conditions see beside a call's input. */
export const circumstancesSchema = v.strictObject({
  context: v.optional(contextSchema),
  calls: v.optional(v.pipe(earlierCallsSchema, v.description("The session's earlier calls."))),
});

export const testsSection = v.array(
  v.strictObject({
    op: v.picklist(OPERATIONS),
    target: v.string(),
    input: v.optional(v.pipe(v.unknown(), v.description("A tool's input."))),
    ...circumstancesSchema.entries,
    expect: v.picklist(VERDICTS),
  }),
);
