import { storeCompiledCode } from "../../core/os/code-cache.ts";
import { compileAtOnce, optimiseLater } from "../../core/os/optimiser.ts";
import { stateFolder } from "../../core/os/places.ts";
import { Resident } from "./resident.ts";
import { SERVICES } from "./services.ts";

async function main(): Promise<void> {
  // By default Node opens a debugger on the loopback when it gets this signal.
  process.on("SIGUSR1", () => {});
  const resident = await Resident.start(stateFolder(process.env), SERVICES);
  for (const event of ["SIGTERM", "SIGINT", "SIGHUP", "uncaughtException"]) process.on(event, () => resident?.stop());
  storeCompiledCode();
  optimiseLater();
  compileAtOnce();
  await resident?.ended;
}

main().finally(() => process.exit());
