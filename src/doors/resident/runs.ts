import { queueAsker } from "../../core/approvals/queue.ts";
import { nearestPolicies, projectOf } from "../../core/config/locations.ts";
import { projectAround } from "../../core/config/policy-loader.ts";
import type { Pipeline } from "../../core/gate/pipeline.ts";
import { isWithin } from "../../core/model/paths.ts";
import type { Asker } from "../../core/model/question.ts";
import type { Bounds } from "../../core/policy/document.ts";
import { TEMP } from "../../core/policy/placeholders.ts";
import { prepareRun } from "../../core/run/runner.ts";
import type { Ending, Run, RunOutcome, RunRequest } from "../../core/sandbox/run.ts";
import type { Session } from "../../core/sandbox/session.ts";
import { carriedShell, keepShell } from "../../core/sandbox/shell-state.ts";
import { fileKey } from "../../core/state/file-key.ts";
import type { PipelineRequest, Resident } from "./resident.ts";
import type { RunOrder } from "./run-protocol.ts";
import { PLAIN_RUNS, Sessions } from "./sessions.ts";

const reason = "The agent is in a mode that changes nothing";
const OUTSIDE_TEMP = [
  { match: "/", except: [TEMP], reason },
  { match: [".", "~"], reason },
];
const READ_ONLY: Bounds = { deny: { write: OUTSIDE_TEMP, delete: OUTSIDE_TEMP } };

/** Whoever waits for a command. */
export interface RunClient {
  /** Asks the person at its terminal. */
  readonly ask?: Asker | undefined;
  /** Set if the resident starts the command itself. */
  readonly piping?: Pick<RunRequest, "input" | "prelude">;
  /** Runs the command to its end. `undefined` if the client has gone. */
  launch(run: Run): Promise<Ending | undefined>;
}

/** Decides, prepares and settles the commands that the resident is asked for. */
export class Runs {
  readonly sessions: Sessions;
  readonly #resident: Resident;

  constructor(resident: Resident) {
    this.#resident = resident;
    this.sessions = new Sessions(resident.stateFolder);
  }

  /** `undefined` if the client has gone. */
  carryOut(order: RunOrder, client: RunClient): Promise<RunOutcome | undefined> {
    return this.#resident.withPipeline(originOf(order), (pipeline) =>
      this.sessions.use(pipeline, (session) => this.#run(order, client, pipeline, session)),
    );
  }

  async #run(
    order: RunOrder,
    client: RunClient,
    pipeline: Pipeline,
    session: Session,
  ): Promise<RunOutcome | undefined> {
    const run = await prepareRun(pipeline, session, {
      ...this.#requestOf(order, client, pipeline.session),
      ...client.piping,
    });
    let ending: Ending | undefined;
    try {
      ending = await client.launch(run);
    } finally {
      if (!ending) await run.abandon();
    }
    if (!ending) return undefined;
    const { shell, ...outcome } = await run.finish(ending);
    if (shell) keepShell(this.#resident.stateFolder, pipeline.session, order.cwd, shell);
    return outcome;
  }

  #requestOf({ command, cwd, background, ticket }: RunOrder, { ask }: RunClient, session: string): RunRequest {
    const { stateFolder } = this.#resident;
    const queue = queueAsker(stateFolder);
    if (!ticket) return { command, cwd, background, admit: { ask: ask ?? queue }, askMeanwhile: queue };
    const { grants, keeps, recordId } = ticket;
    const shell = keeps === "nothing" ? { cwd } : carriedShell(stateFolder, session, cwd);
    const admit = { ask: queue, grants, continues: shell.cwd === ticket.cwd ? recordId : undefined };
    return { command, ...shell, keeps, background: ticket.background, admit, askMeanwhile: queue };
  }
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
