import { closeSync, openSync } from "node:fs";
import { answeredPaths } from "../decide/approved.ts";
import type { Pipeline } from "../gate/pipeline.ts";
import type { AdmitOptions } from "../model/gate.ts";
import { isWithin } from "../model/paths.ts";
import type { Stream } from "../os/child.ts";
import { PinnedFolder } from "../os/pinned.ts";
import { childrenOf, isStopped, sendSignal } from "../os/processes.ts";
import { Launched } from "../sandbox/launch.ts";
import type { RunOutcome } from "../sandbox/run.ts";
import type { Session } from "../sandbox/session.ts";
import type { AgentHome } from "../sandbox/workload.ts";
import type { Supervision } from "../supervisor/client.ts";
import { type ConfinedRun, startConfined } from "./confined.ts";
import { type ServeOptions, workloadOfProgram } from "./server.ts";
import type { SupervisedRun } from "./supervised.ts";

export interface AgentOptions extends Pick<ServeOptions, "env" | "readable"> {
  readonly agentHome: AgentHome;
  /** Who is asked, and what is approved. `grants` is read anew for each decision. */
  readonly answers: Required<Pick<AdmitOptions, "ask" | "grants">>;
  /** Its `script` starts the agent as the job of a shell. */
  readonly terminal?: { readonly streams: readonly [Stream, Stream, Stream]; script(argv: readonly string[]): string };
}

/** A whole agent in a supervised sandbox. It runs as a job: each change is judged at once, and none is held. */
export class RunningAgent {
  readonly #run: ConfinedRun;
  readonly #launched: Launched;
  readonly #pipeline: Pipeline;
  readonly #ownFolders: readonly string[];
  readonly #isJob: boolean;
  /** The process that bubblewrap starts. */
  #first: number | undefined;
  #held: { readonly root: PinnedFolder; readonly mounts: number } | undefined;

  private constructor(run: ConfinedRun, pipeline: Pipeline, { agentHome, terminal }: AgentOptions) {
    this.#run = run;
    this.#pipeline = pipeline;
    this.#ownFolders = agentHome.folders.map(({ at }) => at);
    this.#isJob = terminal !== undefined;
    this.#launched = new Launched(run.launch, terminal?.streams ?? ["inherit", "inherit", "inherit"]);
  }

  static async start(
    pipeline: Pipeline,
    session: Session,
    argv: readonly [string, ...string[]],
    options: AgentOptions,
  ): Promise<RunningAgent> {
    const { agentHome, answers, terminal } = options;
    const plain = await workloadOfProgram(pipeline, session, argv, options);
    const admitting = {
      details: plain.admitting.details,
      ask: answers.ask,
      get grants() {
        return answers.grants;
      },
    };
    const answered = answeredPaths(pipeline.stateFolder, pipeline.who);
    const workload = { ...plain, admitting, answered, agentHome, script: terminal?.script(argv) ?? plain.script };
    const agent = new RunningAgent(await startConfined(workload, pipeline, session, {}), pipeline, options);
    await agent.#launched.innerPid;
    // `nsenter` starts bubblewrap, whose own report numbers the process as the sandbox does.
    agent.#first = childrenOf(childrenOf(await agent.#launched.pid)[0])[0];
    return agent;
  }

  get supervision(): Supervision {
    return this.#watch.supervision;
  }

  /** Where a path lies for the agent: in a tree of the machine, in a folder of its own, or nowhere. */
  placeOf(path: string): "writable" | "read-only" | "private" | "absent" {
    const { trees, tempFolders, home } = this.#run.view;
    const [tree] = trees.filter(({ root }) => isWithin(path, root)).sort((a, b) => b.root.length - a.root.length);
    const own = [...tempFolders, ...this.#ownFolders, ...(home.isPrivate ? [this.#pipeline.policy.home] : [])];
    if (own.some((folder) => isWithin(path, folder) && isWithin(folder, tree?.root ?? "/"))) return "private";
    return tree ? (tree.writable ? "writable" : "read-only") : "absent";
  }

  mayRead(path: string, isFolder: boolean): boolean {
    return this.#run.view.reading.allows(path, isFolder);
  }

  get filesLeftToHook(): ReadonlySet<string> {
    return this.#run.differences.leftToHook;
  }

  get exited(): Promise<unknown> {
    return this.#launched.exited;
  }

  /** The root folder as the agent sees it. After the first use it stays readable until `finish`. */
  root(): PinnedFolder {
    this.#held ??= {
      mounts: openSync(`/proc/${this.#first}/ns/mnt`, "r"),
      root: PinnedFolder.rootOf(this.#first ?? 0),
    };
    return this.#held.root.enter(".");
  }

  /** The process of the program that was named. */
  get pid(): number | undefined {
    return this.#isJob ? childrenOf(this.#first)[0] : this.#first;
  }

  /** The shell of a job stops when the job does. */
  get isStopped(): boolean {
    return this.#isJob && isStopped(this.#first);
  }

  resume(): void {
    if (this.#first) sendSignal(this.#first, "SIGCONT");
  }

  signal(name: NodeJS.Signals): void {
    if (this.pid) sendSignal(-this.pid, name);
  }

  /** The sentences on what the sandbox has hidden or refused since this was last called. */
  async takeNotes(): Promise<string[]> {
    return [...(await this.#run.differences.tell(this.#pipeline, false)), ...this.#watch.takeOutcome().notes];
  }

  /** Call this once it has exited. Closing the session ends what it left running. */
  async finish(): Promise<RunOutcome> {
    this.#held?.root.close();
    if (this.#held) closeSync(this.#held.mounts);
    return this.#run.finish(await this.#launched.exited);
  }

  get #watch(): SupervisedRun {
    return this.#run.watch as SupervisedRun;
  }
}
