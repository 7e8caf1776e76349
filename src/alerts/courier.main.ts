// Delivers the alerts in the outbox, then ends.
import { claimBackground } from "../system/background.ts";
import { stateFolder } from "../system/places.ts";
import { runCourier } from "./courier.ts";
import { deliver } from "./deliver.ts";
import { COURIER } from "./launch.ts";
import { Outbox } from "./outbox.ts";

async function main(state: string): Promise<void> {
  // Looks again after giving up the name, since a process that saw it taken just before has not started another.
  while (Outbox.all(state).length > 0) {
    const release = claimBackground(state, COURIER);
    if (!release) return;
    process.removeAllListeners("SIGTERM").once("SIGTERM", () => {
      release();
      process.exit();
    });
    const isDone = await runCourier(state, (destination, digest) => deliver(destination, digest, process.env));
    release();
    if (!isDone) return;
  }
}

void main(stateFolder(process.env));
