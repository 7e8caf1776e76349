// Refunds of varied amounts, of which about half pass. Cedar gets the same rules, parsed beforehand.
import { preparsePolicySet, statefulIsAuthorized } from "@cedar-policy/cedar-wasm/nodejs";
import { createGuard } from "../../dist/index.js";
import { makeWorld } from "../../test/support/world.ts";
import { type Row, race } from "../measure.ts";

const CEDAR = "@cedar-policy/cedar-wasm";
const TIMING = { batch: 500, rounds: 21, warmUp: 20 };
const SMALL = 'input.amount > 0 && input.amount <= 100 && input.currency == "EUR"';
const LOOKED_UP = 'calls.exists(c, c.tool == "lookup" && c.result.id == input.order)';
const WITHIN_BUDGET = 'calls.filter(c, c.tool == "refund").map(c, c.input.amount).sum() + input.amount <= 1000000';

const inputFor = (turn: number) => ({ order: `A-${turn % 1000}`, amount: 1 + ((turn * 37) % 200), currency: "EUR" });
const toolsUpTo = (others: number): string[] => ["refund", ...Array.from({ length: others }, (_, at) => `tool${at}`)];

function cedarWith(others: number): (turn: number) => boolean {
  const when = SMALL.replaceAll("input.", "context.");
  const permits = toolsUpTo(others).map(
    (tool) => `permit(principal, action == Action::"${tool}", resource) when { ${when} };`,
  );
  preparsePolicySet(`${others}`, { staticPolicies: permits.join("\n") });
  const [principal, action, resource] = ["Agent", "Action", "Tool"].map((type) => ({ type, id: "refund" }));
  return (turn) => {
    const call = { principal, action, resource, context: inputFor(turn), entities: [] };
    const answer = statefulIsAuthorized({ ...call, preparsedPolicySetId: `${others}` });
    return answer.type === "success" && answer.response.decision === "allow";
  };
}

export default async function* measure(): AsyncGenerator<Row> {
  const world = makeWorld();
  const guardWith = (tool: unknown[], session?: string) =>
    createGuard({ policy: { allow: { tool } }, cwd: world.project, env: world.env, session });
  const deciding = (guard) => (turn: number) =>
    guard.check({ op: "tool", target: "refund", input: inputFor(turn) }).verdict === "allow";

  const guards = await Promise.all(
    [0, 1000].map((others) => guardWith(toolsUpTo(others).map((match) => ({ match, when: SMALL })))),
  );
  const [few, many] = guards.map(deciding);
  const [cedar, cedarMany] = [0, 1000].map(cedarWith);
  for (let turn = 0; turn < 200; turn++)
    if (new Set([few, many, cedar, cedarMany].map((decide) => decide(turn))).size > 1)
      throw new Error("They disagree.");
  const [ours, oursMany, theirs] = await race([few, many, cedar], TIMING);
  const [theirsMany] = await race([cedarMany], { batch: 20, rounds: 9 });
  yield { work: "Decision with a condition", beside: CEDAR, ours, theirs, target: 5 };
  yield { work: "The same, 1,000 rules for other tools", beside: CEDAR, ours: oursMany, theirs: theirsMany, target: 5 };
  yield {
    work: "The same, 1,000 rules for other tools",
    beside: "Ambit with none",
    ours: oursMany,
    theirs: ours,
    target: 0.9,
  };

  for (const [earlier, session] of [[1000], [1000, "named"], [10_000]] as const) {
    const guard = await guardWith(
      ["lookup", { match: "refund", when: `${SMALL} && ${LOOKED_UP} && ${WITHIN_BUDGET}` }],
      session,
    );
    const lookup = guard.tool({ name: "lookup", run: (id: string) => ({ id }) });
    const refund = guard.tool({ name: "refund", run: () => "done" });
    for (let made = 0; made < earlier / 2; made++) {
      await lookup.run(`A-${made}`);
      await refund.run({ order: `A-${made}`, amount: 5, currency: "EUR" });
    }
    // The last order, so that every earlier call is gone through.
    const call = { op: "tool", target: "refund", input: { order: `A-${earlier / 2 - 1}`, amount: 5, currency: "EUR" } };
    if (guard.check(call).verdict !== "allow") throw new Error("It should pass.");
    const [time] = await race([() => guard.check(call)], { batch: 20 });
    const work = `Look-up and sum over ${earlier} earlier calls${session ? ", named" : ""}`;
    yield { work, beside: "a microsecond for each", ours: time, theirs: earlier, target: 1 };
    guards.push(guard);
  }

  for (const session of [undefined, "calls"]) {
    const both = await Promise.all(
      [[{ match: "refund", when: SMALL }], ["refund"]].map((rules) => guardWith(rules, session)),
    );
    const calling = both.map((guard) => guard.tool({ name: "refund", run: () => "done" }));
    const [time, plain] = await race(
      calling.map((tool) => () => tool.run(inputFor(0))),
      { batch: 200, warmUp: 10 },
    );
    yield {
      work: `guard.tool with a condition, recorded${session ? ", named" : ""}`,
      beside: "Ambit with none",
      ours: time,
      theirs: plain,
    };
    guards.push(...both);
  }
  await Promise.all(guards.map((guard) => guard.close()));
  await world.remove();
}
