import { resolve } from "node:path";
import { answeredPaths } from "../decide/approved.ts";
import type { Pipeline } from "../gate/pipeline.ts";
import { withoutSecrets } from "../gate/shown.ts";
import { takeOutMarks } from "../held/migrate.ts";
import type { Call } from "../model/call.ts";
import { UsageError } from "../model/errors.ts";
import type { Permit } from "../model/gate.ts";
import { startingFrom } from "../model/paths.ts";
import type { RunPlan } from "../model/run-plan.ts";
import { shellQuote } from "../model/text.ts";
import { entryAt, removeTreeUnchecked } from "../os/entries.ts";
import { bashFor } from "../os/programs.ts";
import { realPath } from "../os/resolve.ts";
import { outsideEnvironment } from "../sandbox/outside-environment.ts";
import type { Run, RunRequest } from "../sandbox/run.ts";
import { execScript, withPrelude } from "../sandbox/script.ts";
import type { Session } from "../sandbox/session.ts";
import { reportedShell, reportStep } from "../sandbox/shell-state.ts";
import { Unconfined } from "../sandbox/unconfined.ts";
import { namedVariables } from "../secrets/known.ts";
import { Mask, masksOf } from "../secrets/mask.ts";
import { CarriedAnswers } from "./carried.ts";
import { startConfined } from "./confined.ts";
import { planRun } from "./plan.ts";

/** The best way in which this session can confine a command. */
export function modeOf({ env }: Pipeline, session: Session): Exclude<RunPlan["mode"], "unconfined"> {
  return session.levelFor(env) === "supervised" ? "supervised" : "snapshot";
}

/** Decides a command and prepares its run. Rejects with `AmbitDenied`, and never falls back to no sandbox. */
export async function prepareRun(pipeline: Pipeline, session: Session, request: RunRequest): Promise<Run> {
  const run = await admitRun(pipeline, session, request);
  const { policy } = pipeline;
  const known = pipeline.mask("fresh");
  const given = masksOf(namedVariables({ policy, env: request.env ?? {} }), Object.keys(policy.settings.secrets));
  const mask = given.length > 0 ? new Mask([...known.masks, ...given]) : known;
  if (mask.isEmpty) return run;
  return {
    ...run,
    launch: { ...run.launch, masks: mask.masks },
    finish: (ending) => run.finish(ending).then((outcome) => ({ ...outcome, notes: mask.inData(outcome.notes) })),
  };
}

async function admitRun(pipeline: Pipeline, session: Session, request: RunRequest): Promise<Run> {
  const { command } = request;
  const call = callOf(request);
  const cwd = realPath(startingFrom(pipeline.cwd, request.cwd ?? "."));
  if (!entryAt(cwd)?.isDirectory()) throw new UsageError(`A command cannot start in ${resolve(cwd)}: it is no folder.`);

  // The supervisor's start is the longest part of a first command, so it does not wait for the search for secrets.
  session.anticipate(() => willBeSupervised(pipeline, session, call));
  takeOutMarks(pipeline.stateFolder);
  const text = typeof command === "string" ? command : command.map(shellQuote).join(" ");
  const summary = withoutSecrets(text, pipeline.mask("recent"));
  const answers = new CarriedAnswers(pipeline, call, cwd, summary);
  const permit = await answers.admit(request.admit);
  const mode = permit.decision.confined ? modeOf(pipeline, session) : "snapshot";
  const plan = planRun(permit, { policy: pipeline.policy, mode, background: request.background === true });
  const keepsShell = request.keeps !== undefined && request.keeps !== "nothing";
  if (plan.mode === "unconfined") return startUnconfined(pipeline, session, { request, permit, cwd, plan });
  const script = typeof command === "string" ? scriptOf(request, command, '"$AMBIT_CALL"') : execScript(command);
  const admitting = { grants: permit.grants, ask: answers.asker(request.askMeanwhile), details: { call: permit.id } };
  const answered = answeredPaths(pipeline.stateFolder, pipeline.who);
  const workload = {
    gate: pipeline,
    permit,
    plan,
    admitting,
    answered,
    script,
    text,
    summary,
    cwd,
    variables: request.env ?? {},
    input: request.input,
  };
  const run = await startConfined(workload, pipeline, session, {
    call: { canAsk: pipeline.canAsk && !request.admit?.ask },
    keepsShell,
  });
  answers.mounts = run.view;
  return { ...run, launch: { ...run.launch, isBrokered: plan.outside.length > 0 } };
}

function willBeSupervised(pipeline: Pipeline, session: Session, call: Call): boolean {
  const { verdict, confined } = pipeline.check(call);
  return verdict === "allow" && confined === true && modeOf(pipeline, session) === "supervised";
}

/** `folder` is a shell word for where the shell's state is reported, if it is kept. */
function scriptOf({ prelude = [], keeps = "nothing" }: RunRequest, command: string, folder: string): string {
  return withPrelude(keeps === "nothing" ? prelude : [...prelude, reportStep(keeps, folder)], command);
}

function callOf({ command, cwd, env }: RunRequest): Call {
  const words = typeof command === "string" ? [command] : command;
  if (words.length === 0 || words.some((word) => typeof word !== "string" || word.includes("\0"))) {
    throw new UsageError("A command and each of its arguments must be text, with no NUL character.");
  }
  const [target = "", ...args] = words;
  return typeof command === "string" ? { op: "shell", target, cwd, env } : { op: "spawn", target, args, cwd, env };
}

function startUnconfined(
  pipeline: Pipeline,
  session: Session,
  admitted: { request: RunRequest; permit: Permit; cwd: string; plan: RunPlan },
): Run {
  const {
    request,
    permit,
    cwd,
    plan: { lingers, outside },
  } = admitted;
  const { command, env = {}, keeps = "nothing" } = request;
  const folder = keeps === "nothing" ? undefined : session.folders.newCallFolder();
  const bash = bashFor(pipeline.policy, pipeline.env) ?? "bash";
  const argv =
    typeof command === "string"
      ? [bash, "--norc", "-c", scriptOf(request, command, shellQuote(folder ?? "")), "bash"]
      : command;
  const variables = outsideEnvironment(outside, { ...pipeline.env, ...env }, pipeline.policy);
  const unconfined = new Unconfined(argv, cwd, variables, lingers);

  const end = async (mayLinger: boolean): Promise<void> => {
    if (mayLinger) session.adopt(unconfined);
    else await unconfined.sweep();
    if (folder) removeTreeUnchecked(folder);
    permit.done();
  };
  return {
    launch: unconfined.launch,
    async finish({ status, failure, stopped }) {
      const shell = folder ? reportedShell(folder, { cwd, env }) : undefined;
      await end(lingers && !stopped);
      permit.recordOutcome({ exitCode: status, stopped });
      const notes = [...session.takeNews(), ...(failure ? [`${argv[0]} was not found, or cannot be run.`] : [])];
      return { exitCode: status, notes, shell };
    },
    async abandon() {
      await end(false);
      permit.recordOutcome({ stopped: "abandoned" });
    },
  };
}
