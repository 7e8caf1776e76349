import { expect, test } from "vitest";
import { guardIn, recordsIn } from "../../../test/support/guard.ts";
import { testWorld } from "../../../test/support/world.ts";
import { pipelineOf } from "../../doors/library/guard.ts";
import { CarriedAnswers } from "./carried.ts";

test.each([true, false])("a signed reply of %s that comes too late is carried only as a yes", async (answer) => {
  const world = testWorld({
    policy: { allow: { spawn: ["ls"], read: ["."] }, ask: { read: ["a"] } },
    files: { a: "" },
  });
  const pipeline = pipelineOf(
    await guardIn(world, { confirm: () => ({ answer, by: "shift-lead", reason: "Ticket 7" }) }),
  );
  const read = { op: "read", target: "a" };
  const newRun = () => new CarriedAnswers(pipeline, { op: "shell", target: "ls" }, world.project, "ls");
  const first = newRun();
  first.mounts = { trees: [], byName: [], named: [], reading: { allows: () => false } };
  await pipeline.admit(read, { ask: first.asker() }).catch(() => undefined);

  const nextVerdict = async () => pipeline.check(read, { grants: (await newRun().admit()).grants }).verdict;
  expect([await nextVerdict(), await nextVerdict()]).toEqual([answer ? "allow" : "ask", "ask"]);
  const runs = (await recordsIn(world)).filter(({ op }) => op === "shell");
  expect(runs.map(({ details }) => details.approver)).toEqual([answer ? "shift-lead" : undefined, undefined]);
});
