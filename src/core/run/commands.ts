import { setMaxListeners } from "node:events";
import type { Socket } from "node:net";
import type { Pipeline } from "../gate/pipeline.ts";
import { AmbitError, UsageError } from "../model/errors.ts";
import { TIMED_OUT } from "../model/exit-status.ts";
import { drained, noteLines, Output } from "../os/output.ts";
import type { Launched } from "../sandbox/launch.ts";
import { type CommandLine, launchPiped } from "../sandbox/run.ts";
import { Session } from "../sandbox/session.ts";
import { Replacer } from "../secrets/replacer.ts";
import { prepareRun } from "./runner.ts";
import { type ConfinedServer, type ServeOptions, startServer } from "./server.ts";

export type { ConfinedServer, ServeOptions };

const DEFAULT_MAX_OUTPUT = 16 << 20;

export interface CommandOptions {
  /** Relative to the guard's own. */
  readonly cwd?: string;
  /** Added to the command's environment. */
  readonly env?: Readonly<Record<string, string>>;
  readonly input?: string | Uint8Array;
  /** Milliseconds until the command is ended, with the exit code 124. */
  readonly timeout?: number;
  /** Ends the command, and rejects with the signal's reason. */
  readonly signal?: AbortSignal;
  /** Bytes to keep of each output stream; 16 MiB by default. The command runs on past it. */
  readonly maxOutput?: number;
  /** The command may never end, or leave processes behind. */
  readonly background?: boolean;
}

export interface CommandResult {
  /** 124 after a timeout, 125 where the changes are held, and 128 plus its number after a signal. */
  readonly exitCode: number;
  readonly stdout: string;
  /** Ends with lines from Ambit, where the sandbox refused or held something. */
  readonly stderr: string;
  readonly truncated?: true;
  readonly timedOut?: true;
  /** The command ran, but its changes wait for `ambit approve ID`. */
  readonly held?: { readonly id: string };
}

/** Implements `guard.spawn` and `guard.shell`. Its commands form one session. */
export class Commands {
  readonly #pipeline: Pipeline;
  readonly #session: Session;
  readonly #closing = new AbortController();
  readonly #running = new Set<Promise<unknown>>();
  readonly #servers = new Set<ConfinedServer>();

  constructor(pipeline: Pipeline, session = new Session(pipeline.stateFolder)) {
    this.#pipeline = pipeline;
    this.#session = session;
    // Each running command listens to it.
    setMaxListeners(0, this.#closing.signal);
  }

  spawn(program: string, args: readonly string[] = [], options: CommandOptions = {}): Promise<CommandResult> {
    return this.#track(this.#run([program, ...args], options));
  }

  shell(text: string, options: CommandOptions = {}): Promise<CommandResult> {
    if (typeof text !== "string") return Promise.reject(new UsageError("A shell command must be text."));
    return this.#track(this.#run(text, options));
  }

  /** Starts a server that a person named, so its start is not decided. It is always confined. */
  async serve(program: string, args: readonly string[], options: ServeOptions = {}): Promise<ConfinedServer> {
    const server = await startServer(this.#pipeline, this.#session, [program, ...args], options);
    this.#servers.add(server);
    void this.#track(server.ended).then(() => this.#servers.delete(server));
    return server;
  }

  /** Ends every process that the commands started. */
  async close(): Promise<void> {
    this.#closing.abort(new AmbitError("The guard was closed."));
    for (const server of this.#servers) void server.close();
    await Promise.allSettled(this.#running);
    await this.#session.close();
  }

  #track<T>(work: Promise<T>): Promise<T> {
    const forget = (): boolean => this.#running.delete(work);
    this.#running.add(work);
    work.then(forget, forget);
    return work;
  }

  async #run(command: CommandLine, options: CommandOptions): Promise<CommandResult> {
    const { cwd, env, background, input, timeout, signal, maxOutput = DEFAULT_MAX_OUTPUT } = checked(options);
    const throwIfEnded = (): void => {
      this.#closing.signal.throwIfAborted();
      signal?.throwIfAborted();
    };
    throwIfEnded();
    const piped = input === undefined ? "ignore" : "in";
    const run = await prepareRun(this.#pipeline, this.#session, { command, cwd, env, background, input: piped });
    let launched: Launched;
    try {
      throwIfEnded();
      launched = launchPiped(run, piped);
    } catch (error) {
      await run.abandon();
      throw error;
    }

    const [stdin, stdout, stderr] = launched.pipes;
    const [output, errors] = [new Output(maxOutput), new Output(maxOutput)];
    const replacer = new Replacer(run.launch.masks ?? []);
    const collecting = [collect(stdout, output, replacer), collect(stderr, errors, replacer)];
    if (input !== undefined) stdin?.on("error", () => {}).end(input);
    const ending = await launched.watch(timeout, signal, this.#closing.signal);
    await drained();
    for (const end of collecting) end();

    const { exitCode, notes, held } = await run.finish({ ...ending, errors: errors.tail });
    if (ending.stopped === "abort") throwIfEnded();
    const timedOut = ending.stopped === "timeout";
    const truncated = output.isTruncated || errors.isTruncated;
    const lines = [
      ...(truncated ? [`Output past ${maxOutput} bytes was dropped.`] : []),
      ...(timedOut ? [`The command was ended after ${timeout} ms.`] : []),
      ...notes,
    ];
    return {
      exitCode: timedOut && !held ? TIMED_OUT : exitCode,
      stdout: output.text,
      stderr: errors.text + noteLines(lines, errors.text),
      ...(truncated && { truncated }),
      ...(timedOut && { timedOut }),
      ...(held && { held }),
    };
  }
}

/** Masks before `output` cuts, since half of a value cannot be recognised. Gives the function that ends it. */
function collect(pipe: Socket | undefined, output: Output, replacer: Replacer): () => void {
  const stream = replacer.stream();
  const add = (chunk: Buffer): void => output.add(stream.write(chunk));
  pipe?.on("data", add);
  return () => {
    output.add(stream.end());
    // Background processes may go on writing, and must not be killed by a closed pipe.
    pipe?.off("data", add).resume().unref();
  };
}

function checked(options: CommandOptions): CommandOptions {
  const { timeout = 1, maxOutput = 0, input = "" } = options;
  if (!(timeout > 0)) throw new UsageError("timeout must be a number of milliseconds above 0. Leave it out for none.");
  if (!(maxOutput >= 0)) throw new UsageError("maxOutput must be a number of bytes.");
  if (typeof input !== "string" && !(input instanceof Uint8Array)) throw new UsageError("input must be text or bytes.");
  return options;
}
