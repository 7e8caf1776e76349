import { expect, test } from "vitest";
import { guardIn } from "../../../test/support/guard.ts";
import { testWorld } from "../../../test/support/world.ts";
import { pipelineOf } from "../library/guard.ts";
import { translate } from "./calls.ts";
import { compose } from "./message.ts";

/** The verdict on a call of `srv/pack`, whose schema has `properties`, and the arguments that the server would get. */
async function packing(policy, properties, given, isSessionShared = false) {
  const pipeline = pipelineOf(await guardIn(testWorld({ policy })));
  const definitionOf = (name) => (name === "pack" ? { inputSchema: { properties } } : undefined);
  const { call, request } = await translate(
    compose({ id: 1, method: "tools/call", params: { name: "pack", arguments: given } }),
    {
      server: "srv",
      cwd: pipeline.cwd,
      policy: pipeline.policy,
      catalogue: { completed() {}, definitionOf },
      isSessionShared,
    },
  );
  return [pipeline.check(call).verdict, request.params.arguments];
}

const mapped = { allow: { read: ["."], write: ["out"] }, tools: { "srv/pack": { read: "from", write: "to" } } };

test.each([
  ["has no effect without a default", { to: {} }, ["allow", { from: "a" }]],
  ["is decided by its default", { to: { default: "elsewhere" } }, ["deny", { from: "a", to: "elsewhere" }]],
  ["passes with an allowed default", { to: { default: "out/b" } }, ["allow", { from: "a", to: "out/b" }]],
  ["is asked about if the tool has none of that name", { destination: {} }, ["ask", { from: "a" }]],
])("a mapped argument that is left out %s", async (_, properties, expected) => {
  expect(await packing(mapped, { from: {}, ...properties }, { from: "a" })).toEqual(expected);
});

const after = (...tools) => ({
  allow: { tool: ["srv/*"] },
  deny: { tool: [{ match: "srv/pack", when: `calls.exists(c, c.tool in ${JSON.stringify(tools)})` }] },
});

test.each(["crm/read", "WebFetch"])(
  "a proxy with a session of its own cannot say that %s was not called",
  async (tool) => {
    await expect(packing(after("srv/read", tool), {}, {})).rejects.toThrow(new RegExp(`"${tool}".*--session`));
    expect(await packing(after(tool), {}, {}, true)).toEqual(["allow", {}]);
  },
);

test("it can say so of its own server's tools, also where the policy gives their bare names too", async () => {
  expect(await packing(after("srv/read", "read", "pack"), {}, {})).toEqual(["allow", {}]);
});
