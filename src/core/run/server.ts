import type { Pipeline } from "../gate/pipeline.ts";
import { withoutSecrets } from "../gate/shown.ts";
import { AmbitError } from "../model/errors.ts";
import type { Grant, Permit } from "../model/gate.ts";
import { startingFrom } from "../model/paths.ts";
import { shellQuote } from "../model/text.ts";
import { realPath } from "../os/resolve.ts";
import { Launched } from "../sandbox/launch.ts";
import { execScript } from "../sandbox/script.ts";
import type { Session } from "../sandbox/session.ts";
import { copyToErrors } from "../sandbox/tap.ts";
import type { Workload } from "../sandbox/workload.ts";
import { startConfined } from "./confined.ts";
import { planRun } from "./plan.ts";
import { modeOf } from "./runner.ts";
import { SupervisedRun } from "./supervised.ts";

export interface ServeOptions {
  readonly cwd?: string;
  /** Passed as they are, beside those of the allow-list. */
  readonly env?: Readonly<Record<string, string>>;
  /** Files and folders that the server needs although no rule names them, such as its own code. */
  readonly readable?: readonly string[];
  readonly grants?: readonly Grant[];
  /** Runs the server in snapshot mode, even where it could be supervised. */
  readonly writesDirectly?: boolean;
}

export interface ConfinedServer {
  /** With piped input and output, and this process's standard error. */
  readonly launched: Launched;
  /** The trees in which a supervisor makes its changes. */
  readonly supervisedTrees: readonly string[];
  /** Runs one request as a call. Rejects with `AmbitError` if the server's changes during it are rolled back. */
  during<T>(
    permit: Permit,
    pipeline: Pipeline,
    exchange: () => Promise<T>,
    errorsIn?: (answer: T) => string | undefined,
  ): Promise<{ answer: T; notes: readonly string[] }>;
  /** Whether a file that the server must not read has appeared in its sandbox since it started. */
  showsSecret(): Promise<boolean>;
  readonly ended: Promise<void>;
  close(): Promise<void>;
}

/** Records the start of a program that a person named, which is therefore not decided, and plans it as a job. */
export async function workloadOfProgram(
  pipeline: Pipeline,
  session: Session,
  argv: readonly [string, ...string[]],
  options: ServeOptions,
): Promise<Workload> {
  const { env = {}, readable: needed, grants, writesDirectly } = options;
  const [target, ...args] = argv;
  const cwd = realPath(startingFrom(pipeline.cwd, options.cwd ?? "."));
  const permit = await pipeline.admit(
    { op: "spawn", target, args, cwd, effects: [] },
    { grants, keep: false, sandbox: true },
  );
  const mode = writesDirectly ? "snapshot" : modeOf(pipeline, session);
  const text = argv.map(shellQuote).join(" ");
  return {
    gate: pipeline,
    permit,
    plan: { ...planRun(permit, { policy: pipeline.policy, mode, background: true }), hasUnreadCode: true },
    admitting: { grants: permit.grants, details: { call: permit.id } },
    script: execScript(argv),
    text,
    summary: withoutSecrets(text, pipeline.mask("fresh")),
    cwd,
    variables: env,
    needed,
  };
}

export async function startServer(
  pipeline: Pipeline,
  session: Session,
  argv: readonly [string, ...string[]],
  options: ServeOptions,
): Promise<ConfinedServer> {
  const workload = { ...(await workloadOfProgram(pipeline, session, argv, options)), isApart: true, isServer: true };
  const { text, plan } = workload;
  const mask = pipeline.mask("recent");
  const { launch, view, watch, explainRequest, finish } = await startConfined(workload, pipeline, session, {});

  const launched = new Launched(launch, ["in", "out", mask.isEmpty ? "inherit" : "out"]);
  copyToErrors(launched.pipes[2], mask.stream());
  const finished = launched.exited.then((exit) => finish({ ...exit, stopped: "abort" }));
  const ended = finished.then(
    () => {},
    () => {},
  );
  if ((await launched.innerPid) === undefined) await finished;

  let [calls, takenBack] = [0, { message: "" }];
  const during: ConfinedServer["during"] = async (request, current, exchange, errorsIn) => {
    if (!(watch instanceof SupervisedRun)) {
      const answer = await exchange();
      const notes = await watch.endRequest(request);
      return { answer, notes: [...(await explainRequest(current, errorsIn?.(answer))), ...notes] };
    }
    const { id, grants: granted, decision } = request;
    const call = {
      pipeline: current,
      callId: id,
      summary: withoutSecrets(decision.effects[0]?.target ?? text, current.mask("recent")),
      canAsk: false,
      grants: granted,
    };
    const before = takenBack;
    calls++;
    const answer = await watch
      .begin(call, id)
      .then(exchange)
      // A request that fails or is cancelled has its changes judged, and its grants ended, all the same.
      .finally(() => (--calls > 0 ? watch.checkpoint() : watch.endCall()));
    const { notes, exitCode } = watch.takeOutcome();
    if (exitCode !== undefined) takenBack = { message: notes.join("\n") };
    // The changes cannot be traced to one request, so every call that ran meanwhile gets the error.
    if (takenBack !== before) throw new AmbitError(takenBack.message);
    return { answer, notes: [...session.takeNews(), ...(await explainRequest(current, errorsIn?.(answer))), ...notes] };
  };
  return {
    launched,
    supervisedTrees:
      plan.mode === "supervised" ? view.trees.flatMap(({ root, writable }) => (writable ? root : [])) : [],
    during,
    showsSecret: view.showsSecret,
    ended,
    close() {
      launched.stop();
      return ended;
    },
  };
}
