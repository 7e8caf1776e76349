import { setMaxListeners } from "node:events";
import { rmSync } from "node:fs";
import { createServer, type Socket } from "node:net";
import { ApprovalQueue } from "../../core/approvals/queue.ts";
import { messageOf } from "../../core/model/errors.ts";
import type { Asker } from "../../core/model/question.ts";
import { Channel, destroyedOnAbort, listenAt } from "../../core/os/channel.ts";
import type { Ending, Run } from "../../core/sandbox/run.ts";
import { Bell } from "./bell.ts";
import type { Resident, Service } from "./resident.ts";
import { isWrongCall, runSocket, type ToClient, type ToResident } from "./run-protocol.ts";
import { Runs } from "./runs.ts";
import { serveScript } from "./script-run.ts";

/**
 * Serves `ambit run` on a socket, and `bin/ambit-run.bash` on a FIFO. Both are in the state folder, which no sandbox
 * holds and only this user can enter.
 */
export async function serveRuns(resident: Resident): Promise<Service> {
  const runs = new Runs(resident);
  const ending = new AbortController();
  setMaxListeners(0, ending.signal);
  const clients = new Set<Promise<unknown>>();
  const track = (work: Promise<void>): void => {
    const ended: Promise<unknown> = work.catch(() => {}).then(() => clients.delete(ended));
    clients.add(ended);
  };
  const server = createServer((socket) =>
    track(new Conversation(destroyedOnAbort(socket, ending.signal), resident, runs).ended),
  );
  const onRequest = async (pid: number): Promise<void> => {
    if (bell?.isHeldBy(pid)) track(serveScript(pid, resident, runs, ending.signal));
  };
  rmSync(runSocket(resident.stateFolder), { force: true });
  await listenAt(server, runSocket(resident.stateFolder));
  const bell = process.platform === "linux" ? new Bell(resident.runFolder, "run", onRequest) : undefined;
  return {
    close() {
      server.close();
      bell?.close();
    },
    isBusy: () => runs.sessions.closeIdle() || clients.size > 0,
    async end() {
      ending.abort();
      await runs.sessions.close();
      await Promise.all(clients);
    },
  };
}

/** One client, from its order to the command's outcome. */
class Conversation {
  readonly ended: Promise<void>;
  readonly #channel: Channel<ToResident, ToClient>;
  readonly #resident: Resident;
  readonly #runs: Runs;
  #onMessage: (message: ToResident | undefined) => void = () => {};

  constructor(socket: Socket, resident: Resident, runs: Runs) {
    this.#channel = new Channel(socket, (message) => this.#onMessage(message));
    this.#resident = resident;
    this.#runs = runs;
    socket.on("close", () => this.#onMessage(undefined));
    this.ended = this.#converse()
      .catch((error) =>
        this.#channel.send({
          error: messageOf(error),
          isUsage: isWrongCall(error),
        }),
      )
      .then(() => void socket.end());
  }

  /** `undefined` once the client has gone. */
  #next(): Promise<ToResident | undefined> {
    if (this.#channel.socket.destroyed) return Promise.resolve(undefined);
    return new Promise((done) => {
      this.#onMessage = done;
    });
  }

  async #converse(): Promise<void> {
    const first = await this.#next();
    if (!first || !("order" in first)) return;
    if (this.#resident.isOutdated(first.stamp)) {
      await this.#resident.retire();
      return void this.#channel.send({ outdated: true });
    }
    const client = { ask: first.order.canAsk ? this.#askClient : undefined, launch: this.#launch };
    const outcome = await this.#runs.carryOut(first.order, client);
    if (outcome) this.#channel.send({ outcome });
  }

  readonly #launch = async ({ launch }: Run): Promise<Ending | undefined> => {
    this.#channel.send({ launch });
    const message = await this.#next();
    return message && "ending" in message ? message.ending : undefined;
  };

  readonly #askClient: Asker = async (request) => {
    const approval = new ApprovalQueue(this.#resident.stateFolder).spend(request);
    if (approval) return approval;
    const { signal: _signal, ...question } = request;
    this.#channel.send({ question });
    const reply = await this.#next();
    return reply !== undefined && "answer" in reply && reply.answer;
  };
}
