import { expect, test } from "vitest";
import { testPipeline } from "../../../test/support/pipeline.ts";

test("a folder that doubles with each copy is refused at a limit", async () => {
  const { pipeline } = await testPipeline({ version: 1, allow: { read: ["."], write: ["."], spawn: ["*"] } });
  const decide = (count) => {
    const copies = Array.from({ length: count }, (_, index) => `cp -r d d/${"long".repeat(10)}${index}`);
    return pipeline.check({ op: "shell", target: ["mkdir d", ...copies].join(" && ") });
  };
  expect(decide(6).verdict).toBe("allow");
  expect(decide(40)).toMatchObject({ verdict: "deny", effects: [{ rule: "limit" }] });
});
