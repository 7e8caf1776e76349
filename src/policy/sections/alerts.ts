import * as v from "valibot";

export const alertsSection = v.array(
  v.strictObject({
    on: v.optional(v.array(v.picklist(["denied", "confirmed"]))),
    webhook: v.pipe(v.string(), v.url()),
  }),
);

export type AlertSettings = v.InferOutput<typeof alertsSection>;
