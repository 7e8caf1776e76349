// `ambit run` is started for every command of an agent, so it has a bundle without the other commands.
import { join } from "node:path";
import { parseInvocation } from "./arguments.ts";
import type { Command } from "./command.ts";
import run from "./commands/run.ts";

const command = run as Command;

/** `undefined` for a call of help or a wrong one, which the whole command line answers. */
function plainInvocation(): ReturnType<typeof parseInvocation> | undefined {
  try {
    const invocation = parseInvocation(command, process.argv.slice(3));
    return invocation.options.help ? undefined : invocation;
  } catch {
    return undefined;
  }
}

const invocation = plainInvocation();
// Exiting at once skips the teardown of the heap.
if (invocation) Promise.resolve(command.run(invocation)).then(process.exit);
else require(join(import.meta.dirname, "cli.cjs"));
