import type { ChildProcess } from "node:child_process";
import type { Grant } from "../model/gate.ts";
import { startingFrom } from "../model/paths.ts";
import { shellQuote } from "../model/text.ts";
import type { Job } from "../sandbox/job.ts";
import { Launched } from "../sandbox/launch.ts";
import { noteLines } from "../sandbox/output.ts";
import { execScript } from "../sandbox/script.ts";
import type { Session } from "../sandbox/session.ts";
import type { Layer } from "../stage/stage.ts";
import { realPath } from "../system/resolve.ts";
import { notStaged, startConfined } from "./confined-run.ts";
import type { Pipeline } from "./pipeline.ts";

export interface ServeOptions {
  readonly cwd?: string;
  /** Passed as they are, beside those of the allow-list. */
  readonly env?: Readonly<Record<string, string>>;
  /** Files and folders that the server needs although no rule names them, such as its own code. */
  readonly readable?: readonly string[];
  readonly grants?: readonly Grant[];
  /** Gives a layer for each writable root, which the caller settles. Without it the server writes directly. */
  readonly overlays?: (roots: readonly string[]) => readonly Layer[] | Promise<readonly Layer[]>;
  /** False where the caller keeps undo data for each of the server's direct writes itself. */
  readonly snapshot?: boolean;
}

export interface ConfinedServer {
  /** With piped input and output, and this process's standard error. */
  readonly child: ChildProcess;
  /** A process inside the server's mount namespace. */
  readonly pid: number;
  /** What it cannot see in the trees that it can change. */
  readonly hidden: readonly string[];
  /** The roots of its read-only overlays, which show changes made outside only after a remount. */
  readonly masked: readonly string[];
  /** Whether an entry that it must not read has come into its view since it started. */
  showsSecret(): Promise<boolean>;
  readonly ended: Promise<void>;
  close(): Promise<void>;
}

export async function startServer(
  pipeline: Pipeline,
  session: Session,
  argv: readonly [string, ...string[]],
  options: ServeOptions,
): Promise<ConfinedServer> {
  const { env, readable, grants } = options;
  const [target, ...args] = argv;
  const cwd = realPath(startingFrom(pipeline.cwd, options.cwd ?? "."));
  const permit = await pipeline.admit({ op: "spawn", target, args, cwd, effects: [] }, { grants, keep: false });
  const admitted = {
    request: { command: argv, env },
    permit,
    cwd,
    text: argv.map(shellQuote).join(" "),
    lingers: true,
  };
  const run = await startConfined(pipeline, session, admitted, execScript(argv), (job) => ({
    ...job,
    needed: readable,
    isApart: true,
    ...writingOf(job, options),
  }));

  const launched = new Launched(run.launch, ["pipe", "pipe", "inherit"]);
  const finished = launched.exited.then((exit) => run.finish({ ...exit, stopped: "abort" }));
  const ended = finished.then(
    () => {},
    () => {},
  );
  const pid = await launched.innerPid;
  if (pid === undefined) await finished;
  const close = (): Promise<void> => {
    launched.stop();
    return ended;
  };
  const { hidden, masked, showsSecret } = run;
  return {
    child: launched.child,
    pid: pid ?? (launched.child.pid as number),
    hidden,
    masked,
    showsSecret,
    ended,
    close,
  };
}

function writingOf(job: Job, { overlays, snapshot = true }: ServeOptions): Partial<Job> {
  if (!overlays) return snapshot ? {} : { openTrees: async () => [] };
  return {
    staged: true,
    remountable: true,
    async openTrees({ staged, direct }) {
      await job.openTrees({ staged: [], direct });
      if (direct.length > 0) process.stderr.write(noteLines([notStaged(direct)], ""));
      return overlays(staged);
    },
  };
}
