import * as v from "valibot";

export const auditSection = v.strictObject({
  reads: v.optional(
    v.union([
      v.picklist(["summary", "full"]),
      v.strictObject({ sample: v.pipe(v.number(), v.minValue(0), v.maxValue(1)) }),
    ]),
  ),
});

export type AuditSettings = v.InferOutput<typeof auditSection>;
