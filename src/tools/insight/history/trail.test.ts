import { expect, it } from "vitest";
import { PERSON } from "../../../core/model/record.ts";
import { recordedCall } from "./trail.ts";

it("counts an agent's write as a call, but not the one by which a person undoes it", () => {
  const record = {
    op: "write",
    target: "/p/a",
    rule: "allow.write .",
    verdict: "allow",
    result: "allowed",
    details: { cwd: "/p" },
  };
  expect(recordedCall({ ...record, agent: "codex" }, "/p")?.call.target).toBe("/p/a");
  expect(recordedCall({ ...record, agent: PERSON }, "/p")).toBeUndefined();
});
