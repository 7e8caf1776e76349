// One process of a service whose approvals are in Postgres. It takes a turn for each message that it is sent.

import { generateText } from "ai";
import { createGuard } from "ambit-guard";
import { guardTools } from "ambit-guard/ai";
import pg from "pg";
import { postgresStore } from "../../examples/postgres/store.mjs";
import { scriptedModel } from "../../examples/support-agent/model.mjs";
import { supportTools } from "../../examples/support-agent/tools.mjs";

const pool = new pg.Pool();
const guard = await createGuard({ policy: { version: 1, ask: { tool: ["refund"] } }, approvals: postgresStore(pool) });
const tools = supportTools((_tool, { order }) => pool.query("insert into paid values ($1)", [order]));

process.on("message", async ({ messages, calls }) => {
  const model = scriptedModel(calls ? [{ calls }] : []);
  const { responseMessages } = await generateText({ model, messages, ...guardTools(guard, { tools }) });
  process.send({ responseMessages, waiting: await guard.approvals.waiting() });
});
process.on("disconnect", () => Promise.all([guard.close(), pool.end()]));
process.send("ready");
