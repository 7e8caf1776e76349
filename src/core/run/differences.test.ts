import { expect, test } from "vitest";
import { testPipeline } from "../../../test/support/pipeline.ts";
import { Differences } from "./differences.ts";

test("the C library's look at the passwords is told only where an error names the file", async () => {
  const { pipeline } = await testPipeline({ extends: ["coding"] });
  const tell = (hasFailed, errors) => {
    const workload = { gate: pipeline, text: "psql", variables: {}, admitting: {} };
    const differences = new Differences(workload, { home: { stores: [] } }, { told: new Set() });
    differences.add({ kind: "read", target: "/etc/shadow" });
    return differences.tell(pipeline, hasFailed, errors);
  };
  expect([await tell(false, ""), await tell(true, "connection refused")]).toEqual([[], []]);
  expect(await tell(true, "cannot open /etc/shadow")).toEqual([expect.stringContaining("hides /etc/shadow")]);
});
