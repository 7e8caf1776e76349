import { resolve } from "node:path";
import type { Call } from "../model/call.ts";
import { UsageError } from "../model/errors.ts";
import type { AdmitOptions, Permit } from "../model/gate.ts";
import { startingFrom } from "../model/paths.ts";
import { shellQuote } from "../model/text.ts";
import { type CarriedShell, type Keeps, reportedShell, reportStep } from "../sandbox/carry.ts";
import type { Exit, Launch } from "../sandbox/launch.ts";
import { bashFor } from "../sandbox/programs.ts";
import { execScript, withPrelude } from "../sandbox/script.ts";
import type { Session } from "../sandbox/session.ts";
import { Unconfined } from "../sandbox/unconfined.ts";
import { entryAt, removeTree } from "../system/entries.ts";
import { realPath } from "../system/resolve.ts";
import { effectsOf } from "./analyse.ts";
import { startConfined } from "./confined-run.ts";
import { neverEnds } from "./never-ends.ts";
import type { Pipeline } from "./pipeline.ts";

/** A program with its arguments, or text for bash. */
export type CommandLine = readonly string[] | string;

export interface RunRequest {
  readonly command: CommandLine;
  readonly cwd?: string;
  readonly env?: Readonly<Record<string, string>>;
  /** The caller knows that it may never end. */
  readonly background?: boolean;
  readonly keeps?: Keeps;
  /** For the command itself. */
  readonly admit?: AdmitOptions;
  /** For the connections that it attempts while it runs. */
  readonly askMeanwhile?: AdmitOptions["ask"];
}

export interface Ending extends Exit {
  /** The end of what the command wrote to standard error. */
  readonly errors?: string;
}

export interface Outcome {
  /** The command's own, or 125 where its changes are held. */
  readonly exitCode: number;
  /** Sentences for the agent. */
  readonly notes: readonly string[];
  readonly held?: { readonly id: string };
  /** The folder and variables that the command left, where they are kept. */
  readonly shell?: CarriedShell;
}

/** A command that was admitted. Whoever starts it must call one of the two. */
export interface Run {
  readonly launch: Launch;
  finish(ending: Ending): Promise<Outcome>;
  /** Nobody waits for the command any more: kills it, and drops its staged changes. */
  abandon(): Promise<void>;
}

/** A command with the leave to run it. */
export interface Admitted {
  readonly request: RunRequest;
  readonly permit: Permit;
  readonly cwd: string;
  readonly text: string;
  readonly lingers: boolean;
}

/** Decides a command and makes all ready for it. Rejects with `AmbitDenied`, and never falls back to no sandbox. */
export async function prepareRun(pipeline: Pipeline, session: Session, request: RunRequest): Promise<Run> {
  const { command } = request;
  const call = callOf(request);
  const cwd = realPath(startingFrom(pipeline.cwd, request.cwd ?? "."));
  if (!entryAt(cwd)?.isDirectory()) throw new UsageError(`A command cannot start in ${resolve(cwd)}: it is no folder.`);

  await session.secondLooks.takeNow();
  const permit = await pipeline.admit(call, request.admit);
  const text = typeof command === "string" ? command : command.map(shellQuote).join(" ");
  const lingers =
    request.background === true || neverEnds(effectsOf(call, pipeline.policy, cwd, pipeline.env), pipeline.policy);
  const admitted = { request, permit, cwd, text, lingers };
  const reports = (folder: string): string[] =>
    request.keeps && request.keeps !== "nothing" ? [reportStep(request.keeps, folder)] : [];
  if (!permit.decision.confined) return startUnconfined(pipeline, session, admitted, reports);
  const script = typeof command === "string" ? withPrelude(reports('"$AMBIT_CALL"'), command) : execScript(command);
  return startConfined(pipeline, session, admitted, script);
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
  admitted: Admitted,
  reports: (folder: string) => string[],
): Run {
  const { request, permit, cwd, lingers } = admitted;
  const { command, env = {}, keeps = "nothing" } = request;
  const folder = keeps === "nothing" ? undefined : session.workplace(pipeline.env).newCallFolder();
  const bash = bashFor(pipeline.policy, pipeline.env) ?? "bash";
  const argv =
    typeof command === "string"
      ? [bash, "--norc", "-c", withPrelude(folder ? reports(shellQuote(folder)) : [], command), "bash"]
      : command;
  const unconfined = new Unconfined(argv, cwd, { ...pipeline.env, ...env }, lingers);

  const end = async (mayLinger: boolean): Promise<void> => {
    if (mayLinger) session.adopt(unconfined);
    else await unconfined.sweep();
    if (folder) removeTree(folder);
    permit.done();
  };
  return {
    launch: unconfined.launch,
    async finish({ status, failure, stopped }) {
      const shell = folder ? reportedShell(folder, { cwd, env }) : undefined;
      await end(lingers && !stopped);
      permit.recordOutcome({ exitCode: status, stopped });
      const notes = [
        ...session.secondLooks.news(),
        ...(failure ? [`${argv[0]} was not found, or cannot be run.`] : []),
      ];
      return { exitCode: status, notes, shell };
    },
    async abandon() {
      await end(false);
      permit.recordOutcome({ stopped: "abandoned" });
    },
  };
}
