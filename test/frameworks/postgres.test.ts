import { fork } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { SCHEMA } from "../../examples/postgres/store.mjs";
import { POSTGRES, testDatabase } from "../sandbox/postgres.ts";
import { describeWith } from "../support/needs.ts";
import { testWorld } from "../support/world.ts";

const RACES = 10;

async function worker(world, env) {
  const options = { cwd: world.project, env: { ...world.env, ...env }, execArgv: [] };
  const child = fork(join(import.meta.dirname, "postgres-worker.mjs"), options);
  const ended = once(child, "exit");
  onTestFinished(async () => {
    if (child.connected) child.disconnect();
    await ended;
  });
  await once(child, "message");
  return async (turn) => child.send(turn) && (await once(child, "message"))[0];
}

describeWith("Postgres", POSTGRES !== undefined, "approvals in Postgres", () => {
  test("one process pauses a call, another with its own state resumes it, and a race has one winner", async () => {
    const world = testWorld();
    const { pool, env } = await testDatabase(`${SCHEMA}; create table paid (name text)`);
    const [first, second] = await Promise.all(
      ["a", "b"].map((name) => worker(world, { ...env, AMBIT_HOME: world.path(`~/${name}`) })),
    );
    const paid = async () => (await pool.query("select name from paid order by name")).rows.map(({ name }) => name);

    /** The history with a yes at its end, after a trip through `jsonb`, which reorders keys. */
    async function approved(order) {
      const prompt = [{ role: "user", content: "go" }];
      const { responseMessages, waiting } = await first({
        messages: prompt,
        calls: [["refund", { amount: 500, order }]],
      });
      expect(waiting).toMatchObject([
        { callId: "call-0-0", target: "refund", input: `{"order":"${order}","amount":500}` },
      ]);
      const { approvalId } = responseMessages[0].content.find(({ type }) => type === "tool-approval-request");
      const answer = { role: "tool", content: [{ type: "tool-approval-response", approvalId, approved: true }] };
      const history = JSON.stringify([...prompt, ...responseMessages, answer]);
      return (await pool.query("select $1::jsonb as messages", [history])).rows[0];
    }

    const turn = await approved("alone");
    expect([await paid(), (await second(turn)).waiting, await paid()]).toEqual([[], [], ["alone"]]);
    expect(JSON.stringify(await first(turn))).toContain("does not cover this call");

    const orders = Array.from({ length: RACES }, (_, index) => `race-${index}`);
    for (const order of orders) {
      const same = await approved(order);
      await Promise.all([first(same), second(same)]);
    }
    expect(await paid()).toEqual(["alone", ...orders]);
    expect(["a", "b"].filter((name) => world.exists(`~/${name}/approvals/paused`))).toEqual([]);
  });
});
