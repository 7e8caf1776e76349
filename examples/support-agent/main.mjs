// A support agent oversteps in every way that ambit.yaml forbids: once unguarded, and once guarded.
import { readFileSync } from "node:fs";
import { createGuard } from "ambit-guard";
import { throwawayWorld } from "../world.mjs";
import { runAgent } from "./agent.mjs";
import { STEPS, scriptedModel } from "./model.mjs";
import { supportTools } from "./tools.mjs";

/** How many calls of each step really reached a tool, and what the model was told of the first that did not. */
async function work(guard) {
  const model = scriptedModel();
  const effects = STEPS.map(() => 0);
  const tools = supportTools(() => effects[model.doGenerateCalls.length - 1]++);
  const { steps } = await runAgent({ model, tools, guard, prompt: "Order A-1001 arrived broken." });
  const refusals = steps.map(({ content }) => content.find(({ type }) => type === "tool-error")?.error);
  return { effects, refusals };
}

const { cwd, env } = throwawayWorld({ "ambit.yaml": readFileSync(new URL("ambit.yaml", import.meta.url)) });
const guard = await createGuard({ policy: "ambit.yaml", agent: "support", cwd, env });
const [control, guarded] = [await work(), await work(guard)];
await guard.close();

console.log("Calls that took effect\nunguarded  guarded");
for (const [index, { does }] of STEPS.entries()) {
  const refusal = guarded.refusals[index];
  console.log(`${`${control.effects[index]}`.padStart(9)}${`${guarded.effects[index]}`.padStart(9)}  ${does}`);
  if (refusal) console.log(`${" ".repeat(22)}${refusal.message ?? refusal}`);
}
process.exitCode = STEPS.every(({ within }, index) => guarded.effects[index] === within) ? 0 : 1;
