import { rmSync } from "node:fs";
import { createServer, type Socket } from "node:net";
import { ApprovalQueue, queueAsker } from "../../core/approvals/queue.ts";
import { nearestPolicies, projectOf } from "../../core/config/locations.ts";
import { projectAround } from "../../core/config/policy-loader.ts";
import type { Pipeline } from "../../core/gate/pipeline.ts";
import { messageOf, PolicyError, UsageError } from "../../core/model/errors.ts";
import { isWithin } from "../../core/model/paths.ts";
import type { Asker } from "../../core/model/question.ts";
import { Channel, listenAt } from "../../core/os/channel.ts";
import type { Bounds } from "../../core/policy/document.ts";
import { TEMP } from "../../core/policy/placeholders.ts";
import { prepareRun } from "../../core/run/runner.ts";
import type { Ending, RunRequest } from "../../core/sandbox/run.ts";
import type { Session } from "../../core/sandbox/session.ts";
import { carriedShell, keepShell } from "../../core/sandbox/shell-state.ts";
import { fileKey } from "../../core/state/file-key.ts";
import type { PipelineRequest, Resident, Service } from "./resident.ts";
import { type RunOrder, runSocket, type ToClient, type ToResident } from "./run-protocol.ts";
import { PLAIN_RUNS, Sessions } from "./sessions.ts";

const reason = "The agent is in a mode that changes nothing";
const OUTSIDE_TEMP = [
  { match: "/", except: [TEMP], reason },
  { match: [".", "~"], reason },
];
const READ_ONLY: Bounds = { deny: { write: OUTSIDE_TEMP, delete: OUTSIDE_TEMP } };

/** Serves `ambit run`. The socket is in the state folder, which no sandbox holds and only this user can enter. */
export async function serveRuns(resident: Resident): Promise<Service> {
  const sessions = new Sessions(resident.stateFolder);
  const clients = new Map<Socket, Promise<void>>();
  const server = createServer((socket) => {
    clients.set(
      socket,
      new Conversation(socket, resident, sessions).ended.finally(() => clients.delete(socket)),
    );
  });
  rmSync(runSocket(resident.stateFolder), { force: true });
  await listenAt(server, runSocket(resident.stateFolder));
  return {
    close: () => void server.close(),
    isBusy: () => sessions.closeIdle() || clients.size > 0,
    async end() {
      for (const socket of clients.keys()) socket.destroy();
      await sessions.close();
      await Promise.allSettled(clients.values());
    },
  };
}

/** One client, from its order to the command's outcome. */
class Conversation {
  readonly ended: Promise<void>;
  readonly #channel: Channel<ToResident, ToClient>;
  readonly #resident: Resident;
  readonly #sessions: Sessions;
  #onMessage: (message: ToResident | undefined) => void = () => {};

  constructor(socket: Socket, resident: Resident, sessions: Sessions) {
    this.#channel = new Channel(socket, (message) => this.#onMessage(message));
    this.#resident = resident;
    this.#sessions = sessions;
    socket.on("close", () => this.#onMessage(undefined));
    this.ended = this.#converse()
      .catch((error) =>
        this.#channel.send({
          error: messageOf(error),
          isUsage: error instanceof UsageError || error instanceof PolicyError,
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
    await this.#resident.withPipeline(originOf(first.order), (pipeline) =>
      this.#sessions.use(pipeline, (session) => this.#run(first.order, pipeline, session)),
    );
  }

  async #run(order: RunOrder, pipeline: Pipeline, session: Session): Promise<void> {
    const { stateFolder } = this.#resident;
    const run = await prepareRun(pipeline, session, this.#requestOf(order, pipeline.session));
    let ending: Ending | undefined;
    try {
      this.#channel.send({ launch: run.launch });
      const message = await this.#next();
      if (message && "ending" in message) ({ ending } = message);
    } finally {
      if (!ending) await run.abandon();
    }
    if (!ending) return;
    const { shell, ...outcome } = await run.finish(ending);
    if (shell) keepShell(stateFolder, pipeline.session, order.cwd, shell);
    this.#channel.send({ outcome });
  }

  #requestOf({ command, cwd, background, ticket, canAsk }: RunOrder, session: string): RunRequest {
    const { stateFolder } = this.#resident;
    const queue = queueAsker(stateFolder);
    if (!ticket)
      return { command, cwd, background, admit: { ask: canAsk ? this.#askClient : queue }, askMeanwhile: queue };
    const { grants, keeps, recordId } = ticket;
    const shell = keeps === "nothing" ? { cwd } : carriedShell(stateFolder, session, cwd);
    const admit = { ask: queue, grants, continues: shell.cwd === ticket.cwd ? recordId : undefined };
    return { command, ...shell, keeps, background: ticket.background, admit, askMeanwhile: queue };
  }

  readonly #askClient: Asker = async (request) => {
    const approval = new ApprovalQueue(this.#resident.stateFolder).spend(request);
    if (approval) return approval;
    const { signal: _signal, ...question } = request;
    this.#channel.send({ question });
    const reply = await this.#next();
    return reply !== undefined && "answer" in reply && reply.answer;
  };
}

/** Plain runs in one project are one session, so that they share servers and can pick up an approval. */
function originOf({ ticket, cwd, env, policy, agent, session }: RunOrder): PipelineRequest {
  if (ticket) {
    const { origin, readOnly } = ticket;
    const narrowings = [...(origin.narrowings ?? []), ...(readOnly ? [READ_ONLY] : [])];
    return { ...origin, cwd: origin.cwd ?? ticket.cwd, env, narrowings };
  }
  const file = policy ?? nearestPolicies(cwd, env)[0];
  const project = policy ? projectOf(policy, env) : projectAround(cwd, env);
  // A file that nobody trusted can tighten the policy below it, but does not widen the project.
  const top = file && isWithin(projectOf(file, env), project) ? projectOf(file, env) : project;
  return { policy, agent, session: session ?? `${PLAIN_RUNS}${fileKey(policy ?? top)}`, cwd: top, env };
}
