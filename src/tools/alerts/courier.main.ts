// The courier: a detached process that delivers the alerts in the outbox, then exits.

import { COURIER } from "../../core/alerts/launch.ts";
import { Outbox } from "../../core/alerts/outbox.ts";
import { stateFolder } from "../../core/os/places.ts";
import { claimBackground } from "../../core/state/background.ts";
import { runCourier } from "./courier.ts";
import { deliver } from "./deliver.ts";

async function main(state: string): Promise<void> {
  // Checks again after releasing its claim, since a process that saw it taken just before has not started a courier.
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
