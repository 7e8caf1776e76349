import { basename } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { loadPolicy } from "../../core/config/policy-loader.ts";
import { openPipeline, type Pipeline } from "../../core/gate/pipeline.ts";
import { AmbitError, messageOf, UsageError } from "../../core/model/errors.ts";
import { some } from "../../core/model/text.ts";
import { realFolder } from "../../core/os/resolve.ts";
import { RunningAgent } from "../../core/run/agent.ts";
import { PASSED_SIGNALS } from "../../core/sandbox/attached.ts";
import { sandboxLevel } from "../../core/sandbox/level.ts";
import { findProgram } from "../../core/sandbox/program-code.ts";
import { Session } from "../../core/sandbox/session.ts";
import { newRecordId } from "../../core/state/ids.ts";
import type { AgentHomeFolder } from "./agent-home.ts";
import { Allowances } from "./allowances.ts";
import { equipmentFor, type LaunchOrder } from "./equipment.ts";
import { Hatch } from "./hatch.ts";
import { Loans } from "./loans.ts";
import { TerminalRelay } from "./terminal.ts";
import { Visits } from "./visits.ts";

const TICK_MS = 200;
const MOST_KEPT_NOTES = 12;

export interface LaunchOptions extends LaunchOrder {
  /** An absolute path. By default the nearest trusted `ambit.yaml`. */
  readonly policy?: string;
  tell(notes: readonly string[]): void;
}

/** Runs a whole agent in the sandbox, on this process's streams, and gives its exit status. */
export async function launchAgent(options: LaunchOptions): Promise<number> {
  const { argv, env } = options;
  const cwd = realFolder(options.cwd);
  if (!findProgram(argv[0], { cwd, path: env.PATH ?? "" }))
    throw new UsageError(`${argv[0]} was not found. Check its name, and your PATH.`);
  const policy = await loadPolicy({ policy: options.policy, cwd, env });
  if (sandboxLevel(env) !== "supervised")
    throw new AmbitError("A whole agent can be confined only at the `supervised` level. See `ambit doctor`.");
  if (policy.path("read", cwd, true).verdict !== "allow")
    throw new AmbitError([`The policy does not let an agent read ${cwd}.`, ...policy.notices].join(" "));

  const equipment = equipmentFor({ ...options, cwd }, policy);
  const { agent, home, hosts, settings, wrappedServers, traits } = equipment;
  const origin = { policy: options.policy, cwd, agent, session: `launch-${newRecordId()}` };
  const reaching = { document: { allow: { network: hosts } }, label: "ambit launch", folder: policy.project };
  const pipeline = await openPipeline({ ...origin, policy: policy.forAgent(reaching), env });
  options.tell(equipment.notes);

  const session = new Session(pipeline.stateFolder);
  const terminal = TerminalRelay.open();
  const allowances = new Allowances(pipeline, `ambit launch -- ${basename(argv[0])}`);
  let running: RunningAgent | undefined;
  const visits = new Visits({
    ...{ origin, env, allowances, wrappedServers, settings },
    outsidePath: (path) => home.outsidePath(path),
    promptingProcess: () => terminal && running?.pid,
  });
  const hatch = await Hatch.open(session.folders.newCallFolder(), visits.serve);
  // An agent's screen has no room for notes, so on a terminal they wait for its end.
  const kept = new Set<string>();
  const tell = (notes: readonly string[]): void => {
    if (!terminal) options.tell(notes.filter((note) => !kept.has(note)));
    for (const note of notes) kept.add(note);
  };
  try {
    home.furnish();
    running = await RunningAgent.start(pipeline, session, equipment.argv, {
      env: equipment.variables,
      readable: equipment.readable,
      agentHome: { holder: home.holder, folders: home.folders, fixtures: hatch.mounts, ...traits },
      answers: allowances,
      terminal,
    });
    terminal?.start((key) => allowances.beforeKey(key));
    return await attend(running, { pipeline, home, allowances, terminal, tell });
  } finally {
    for (const part of [terminal, hatch, visits, session, pipeline])
      await part?.close().catch((error) => tell([messageOf(error)]));
    if (terminal)
      options.tell([
        ...[...kept].filter((note) => !allowances.isAnswered(note)).slice(-MOST_KEPT_NOTES),
        ...(running ? equipment.lastNotes : []),
      ]);
  }
}

interface Attendance {
  readonly pipeline: Pipeline;
  readonly home: AgentHomeFolder;
  readonly allowances: Allowances;
  readonly terminal: TerminalRelay | undefined;
  tell(notes: readonly string[]): void;
}

/** Keeps the agent's answers, login and lent files current until it exits. */
async function attend(
  agent: RunningAgent,
  { pipeline, home, allowances, terminal, tell }: Attendance,
): Promise<number> {
  // The agent's own terminal tells it of a new size.
  for (const name of PASSED_SIGNALS) if (!terminal || name !== "SIGWINCH") process.on(name, () => agent.signal(name));
  allowances.attach(agent.supervision, new Loans(agent, home, pipeline, (note) => tell([note])));
  const update = async (): Promise<void> => {
    for (const target of home.syncLogins())
      pipeline.record({ op: "write", target, rule: "renewed login", result: "allowed" });
    await allowances.update();
    tell(await agent.takeNotes());
  };
  const exit = new AbortController();
  void agent.exited.then(() => exit.abort());
  for (let isRunning = true; isRunning; ) {
    isRunning = await delay(TICK_MS, true, { signal: exit.signal }).catch(() => false);
    await update().catch((error) => tell([messageOf(error)]));
    if (terminal && agent.isStopped) {
      terminal.suspend();
      agent.resume();
    }
  }
  const { exitCode, notes } = await agent.finish();
  const missed = [...agent.filesLeftToHook].filter((path) => !allowances.hookedPaths.has(path));
  const remedy = `The agent looked for ${some(missed)}, which its sandbox hides. To show it a file, launch with \`--share PATH\`.`;
  tell([...notes, ...(missed.length > 0 ? [remedy] : [])]);
  return exitCode;
}
