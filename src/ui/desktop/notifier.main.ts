// The notifier: a detached process that shows on the desktop what waits for a person, then exits.

import { execFile } from "node:child_process";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import { NOTIFIER } from "../../core/alerts/desktop.ts";
import { stateFolder } from "../../core/os/places.ts";
import { claimBackground } from "../../core/state/background.ts";
import { argumentsFor } from "./notification.ts";
import { type Desktop, Notifier } from "./notifier.ts";

const TIMEOUT_MS = 10_000;

async function main(program: string): Promise<void> {
  const notifier = new Notifier(process.env);
  const desktop: Desktop = {
    show: (notification) => promisify(execFile)(program, argumentsFor(program, notification), { timeout: TIMEOUT_MS }),
    sleep,
  };
  // Looks again after releasing its claim, since a process that saw it taken just before has started no notifier.
  do {
    const release = claimBackground(stateFolder(process.env), NOTIFIER);
    if (!release) return;
    await notifier.run(desktop).finally(release);
  } while (await notifier.hasNews());
}

void main(process.argv[2] ?? "");
