import * as v from "valibot";

export const programsSection = v.record(v.string(), v.unknown());

export type ProgramSettings = v.InferOutput<typeof programsSection>;
