import * as v from "valibot";

export const auditSection = v.strictObject({
  reads: v.optional(
    v.pipe(
      v.union(
        [v.picklist(["summary", "full"]), v.strictObject({ sample: v.pipe(v.number(), v.minValue(0), v.maxValue(1)) })],
        "Use summary, full, or a share from 0 to 1 such as { sample: 0.1 }.",
      ),
      v.description("How allowed reads are recorded. By default, as counts per folder."),
    ),
  ),
  inputs: v.optional(
    v.pipe(v.boolean(), v.description("Whether a tool's record holds its input. By default it does.")),
  ),
  fileMegabytes: v.optional(
    v.pipe(
      v.number(),
      v.minValue(0.01, "Give at least 0.01."),
      v.description("The size at which a new file is begun. By default 32."),
    ),
  ),
  keepDays: v.optional(
    v.pipe(
      v.number(),
      v.minValue(1, "Give at least 1."),
      v.description(
        "Older files are removed: by a project's policy, only those of that project alone. By default all are kept.",
      ),
    ),
  ),
});

export type AuditSettings = v.InferOutput<typeof auditSection>;
