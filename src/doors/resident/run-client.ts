import { accessSync, constants } from "node:fs";
import type { Socket } from "node:net";
import { AmbitError, UsageError } from "../../core/model/errors.ts";
import type { Confirm } from "../../core/model/question.ts";
import { Channel, connectTo } from "../../core/os/channel.ts";
import { privateFolder, stateFolder } from "../../core/os/places.ts";
import type { Launch } from "../../core/sandbox/launch.ts";
import type { Ending, RunOutcome } from "../../core/sandbox/run.ts";
import { RUN } from "../../core/state/layout.ts";
import { buildStamp } from "./build-stamp.ts";
import { type RunOrder, runSocket, type ToClient, type ToResident } from "./run-protocol.ts";
import { wakeResident } from "./wake.ts";

const GIVE_UP_MS = 20_000;
const WAKE_AGAIN_MS = 500;
const POLL_MS = 4;
const MOST_ATTEMPTS = 5;

export interface RunHandlers {
  readonly confirm: Confirm;
  /** Runs the command to its end. `lost` aborts if the resident goes away meanwhile. */
  launch(launch: Launch, lost: AbortSignal): Promise<Ending>;
}

/** Has the resident decide, prepare and settle a command, starting it if need be. */
export async function runThroughResident(order: RunOrder, handlers: RunHandlers): Promise<RunOutcome> {
  for (let attempt = 0; attempt < MOST_ATTEMPTS; attempt++) {
    const outcome = await converse(await reachResident(order), order, handlers);
    if (outcome) return outcome;
  }
  throw new AmbitError("Ambit's resident process keeps ending, so the command was not run. See `ambit doctor`.");
}

async function reachResident({ env }: RunOrder): Promise<Socket> {
  const state = stateFolder(env);
  for (let waited = 0; waited < GIVE_UP_MS; waited += POLL_MS) {
    const socket = await connectTo(runSocket(state)).catch(() => undefined);
    if (socket) return socket;
    if (waited % WAKE_AGAIN_MS === 0) {
      accessSync(privateFolder(state, RUN.path), constants.W_OK);
      wakeResident(env);
    }
    await new Promise((resume) => setTimeout(resume, POLL_MS));
  }
  throw new AmbitError("Ambit's resident process does not answer, so the command was not run. Try `ambit stop`.");
}

/** `undefined` if the command has not started and another resident should be tried. */
function converse(socket: Socket, order: RunOrder, handlers: RunHandlers): Promise<RunOutcome | undefined> {
  return new Promise<RunOutcome | undefined>((done, fail) => {
    const lost = new AbortController();
    let running: Promise<unknown> | undefined;
    const channel: Channel<ToClient, ToResident> = new Channel(socket, (message) => {
      if ("outcome" in message) done(message.outcome);
      else if ("error" in message) fail(new (message.isUsage ? UsageError : AmbitError)(message.error));
      else if ("launch" in message) {
        running = handlers.launch(message.launch, lost.signal).then((ending) => channel.send({ ending }), fail);
      } else if ("question" in message) {
        const answered = handlers.confirm({ ...message.question, signal: lost.signal });
        Promise.resolve(answered).then((answer) => channel.send({ answer }), fail);
      }
    });
    socket.on("close", () => {
      lost.abort();
      if (!running) return done(undefined);
      running.then(() =>
        fail(
          new AmbitError(
            "Ambit's resident process ended during the command, and the command with it. What it had changed by then may stay, deletes included. `ambit undo` takes that back.",
          ),
        ),
      );
    });
    channel.send({ order, stamp: buildStamp() });
  }).finally(() => socket.removeAllListeners("close").destroy());
}
