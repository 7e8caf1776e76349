import { expect, test } from "vitest";
import { guardIn } from "../../../test/support/guard.ts";
import { testWorld } from "../../../test/support/world.ts";

const POLICY = { version: 1, root: "cwd", allow: { read: ["."], write: ["out"] }, deny: { read: ["private"] } };
const FILES = { "tenant-a/notes": "first", "tenant-a/private": "", "tenant-b/notes": "second" };
const CALLS = ["read notes", "write out/a", "read private", "read ../tenant-b/notes", "write ../out/a"];

async function verdictsForAnn(world, policy) {
  const guard = await guardIn(world, { policy, cwd: world.path("tenant-a") });
  return CALLS.map((call) => guard.check({ op: call.split(" ")[0], target: call.split(" ")[1] }).verdict);
}

test("with root: cwd one file bounds each tenant to its own folder, whether it is named or found", async () => {
  const world = testWorld({ policy: POLICY, files: FILES });
  const isolated = ["allow", "allow", "deny", "deny", "deny"];
  expect(await verdictsForAnn(world, world.policy)).toEqual(isolated);
  await world.ambit(["trust", "--yes"]);
  expect(await verdictsForAnn(world, undefined)).toEqual(isolated);

  world.write("ambit.yaml", JSON.stringify({ ...POLICY, root: undefined }));
  expect(await verdictsForAnn(world, world.policy)).toEqual(["allow", "deny", "allow", "allow", "allow"]);
});

test("a coding agent, which chooses its folder, is refused under it", async () => {
  const world = testWorld({ policy: POLICY, files: FILES });
  const payload = {
    ...{ hook_event_name: "PreToolUse", session_id: "one", cwd: world.path("tenant-b") },
    ...{ tool_name: "Read", tool_input: { file_path: world.path("tenant-b/notes") } },
  };
  const { stdout, stderr } = await world.ambit(["hook", "claude-code", "--policy", world.policy], {
    input: JSON.stringify(payload),
  });
  expect(stdout + stderr).toContain("cannot have `root: cwd`");
  expect(stdout).not.toContain('"allow"');
});
