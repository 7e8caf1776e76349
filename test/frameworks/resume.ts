// Approves and resumes a paused run in a process of its own.
import { text } from "node:stream/consumers";
import { createGuard } from "../../src/doors/library/guard.ts";
import { DRIVERS, remover } from "./drivers.ts";

const { framework, policy, cwd, journal, paused } = JSON.parse(await text(process.stdin));
const guard = await createGuard({ policy, cwd });
const driver = await DRIVERS[framework]({ guard, tools: [remover(journal)], effects: { remove: { delete: "path" } } });
console.log(JSON.stringify(await driver.resume(paused, [true])));
await guard.close();
