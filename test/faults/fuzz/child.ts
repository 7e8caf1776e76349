// Hands one target its inputs, in a process that the parent can cap and end.
import { messageOf } from "../../../src/core/model/errors.ts";
import { loadTarget } from "./catalogue.ts";
import { Finding } from "./oracle.ts";

const [name, world] = process.argv.slice(2);
process.on("disconnect", () => process.exit());
const run = await (await loadTarget(name)).open(JSON.parse(world));

process.on("message", async ({ text, variant }) => {
  const before = process.cpuUsage();
  try {
    const outcome = await run(text, variant);
    const { user, system } = process.cpuUsage(before);
    process.send({ outcome, milliseconds: (user + system) / 1000 });
  } catch (error) {
    const frame = error?.stack?.match(/\/src\/\S+:\d+/)?.[0] ?? "";
    const isJudged = error instanceof Finding;
    process.send({ kind: isJudged ? error.kind : "crash", message: messageOf(error) + (isJudged ? "" : ` ${frame}`) });
  }
});
process.send({});
