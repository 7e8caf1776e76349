// Starts one command under @anthropic-ai/sandbox-runtime. Its own command line would exit with 0 when the command
// dies of SIGINT or SIGTERM, and with 1 after any other signal.
import { spawn } from "node:child_process";
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { constants } from "node:os";
import { messageOf } from "../../model/errors.ts";
import { REFUSED } from "../../model/exit-status.ts";

type Runtime = typeof import("@anthropic-ai/sandbox-runtime");

async function launch([library = "", settings = "", bash = "", command = ""]: readonly string[]): Promise<void> {
  const { SandboxManager, SandboxRuntimeConfigSchema }: Runtime = createRequire(import.meta.filename)(library);
  await SandboxManager.initialize(SandboxRuntimeConfigSchema.parse(JSON.parse(readFileSync(settings, "utf8"))));
  const child = spawn(await SandboxManager.wrapWithSandbox(command, bash), { shell: true, stdio: "inherit" });
  for (const signal of ["SIGINT", "SIGTERM"] as const) process.on(signal, () => child.kill(signal));
  child.on("error", fail).on("exit", (code, signal) => {
    SandboxManager.cleanupAfterCommand();
    process.exit(signal ? 128 + constants.signals[signal] : code);
  });
}

function fail(error: unknown): never {
  process.stderr.write(`ambit: The sandbox did not start. ${messageOf(error)}\n`);
  process.exit(REFUSED);
}

launch(process.argv.slice(2)).catch(fail);
