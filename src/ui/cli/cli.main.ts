import { AmbitError, codeOf, PolicyError, UsageError } from "../../core/model/errors.ts";
import { printable, suggestion } from "../../core/model/text.ts";
import { optimiseLater } from "../../core/os/optimiser.ts";
import { ambitVersion } from "../../core/os/places.ts";
import { print, printError } from "../render/terminal.ts";
import { parseInvocation } from "./arguments.ts";
import { COMMANDS, loadCommand } from "./catalogue.ts";
import { helpFor, overview } from "./help.ts";

async function run([name, ...args]: readonly string[]): Promise<number> {
  if (name === "help" && args[0]) return run([args[0], "--help"]);
  if (name === undefined || name === "help" || name === "--help" || name === "-h") {
    print(overview());
    return 0;
  }
  if (name === "--version" || name === "-v" || name === "version") {
    print(ambitVersion());
    return 0;
  }
  // `ambit --policy FILE check …` is `ambit check --policy FILE …`.
  if (name === "--policy" && args[1]) return run([args[1], `--policy=${args[0]}`, ...args.slice(2)]);
  if (name.startsWith("--policy=") && args[0]) return run([args[0], name, ...args.slice(1)]);
  if (!Object.hasOwn(COMMANDS, name)) {
    throw new UsageError(`Unknown command "${name}". ${suggestion(name, Object.keys(COMMANDS))}`);
  }
  const command = await loadCommand(name);
  const invocation = parseInvocation(command, args);
  optimiseLater();
  if (!invocation.options.help) return command.run(invocation);
  print(helpFor(name, command));
  return 0;
}

function report(error: unknown): number {
  const expected = error instanceof AmbitError || codeOf(error) !== undefined;
  const { message, hint } = expected ? (error as AmbitError) : {};
  const text = expected ? [message, hint].filter(Boolean).join(" ") : String((error as Error)?.stack ?? error);
  printError(`ambit: ${text.split("\n").map(printable).join("\n       ")}`);
  return error instanceof UsageError || error instanceof PolicyError ? 2 : 1;
}

// A reader such as `head` that has seen enough is no failure.
process.on("uncaughtException", (error) => process.exit(codeOf(error) === "EPIPE" ? 0 : report(error)));

run(process.argv.slice(2))
  .catch(report)
  .then((status) => {
    process.exitCode = status;
  });
