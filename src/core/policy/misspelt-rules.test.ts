import { expect, test } from "vitest";
import { testPipeline } from "../../../test/support/pipeline.ts";
import { misspeltRules } from "./misspelt-rules.ts";

const TOOLS = ["get_user", "refund", "delete_project"];
const meant = (tool) => [expect.stringContaining(`does not hold for "${tool}"`)];

test.each([
  [{ deny: { tool: ["delete_projcet"] } }, undefined, meant("delete_project")],
  [{ ask: { tool: ["deleteProject"] } }, undefined, meant("delete_project")],
  [{ ask: { tool: ["refnud"] } }, undefined, meant("refund")],
  [{ allow: { tool: ["*", { match: "refunds", when: "input.amount < 5" }] } }, undefined, meant("refund")],
  [{ deny: { tool: ["delete_projcet"] } }, "tracker", meant("delete_project")],
  [{ deny: { tool: ["traker/delete_project"] } }, "tracker", meant("tracker/delete_project")],
  [{ deny: { tool: ["tracker/remove_*"] } }, "tracker", [expect.stringContaining("names no tool of this server")]],
  [{ deny: { tool: ["refund", "tracker/delete_*", "tracker/resource:issue://*", "mail/send"] } }, "tracker", []],
  [{ deny: { tool: ["set_user", "WebFetch", "refund", "refunds"] } }, undefined, []],
  [{ allow: { tool: ["refunds"] } }, undefined, []],
])("%j, on the server %s", async (rules, server, warnings) => {
  const { pipeline } = await testPipeline({ version: 1, ...rules });
  expect(misspeltRules(pipeline.policy.rulesOf("tool"), TOOLS, server)).toEqual(warnings);
});
