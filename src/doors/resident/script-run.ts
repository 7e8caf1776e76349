import { closeSync, constants, openSync, readlinkSync, writeSync } from "node:fs";
import { Socket } from "node:net";
import { messageOf, unlessThrown } from "../../core/model/errors.ts";
import { destroyedOnAbort } from "../../core/os/channel.ts";
import { readLines } from "../../core/os/lines.ts";
import { environmentOf, umaskOf } from "../../core/os/processes.ts";
import { type Launched, statusAfter } from "../../core/sandbox/launch.ts";
import { sandboxLevel } from "../../core/sandbox/level.ts";
import { type Ending, launchPiped, type Run } from "../../core/sandbox/run.ts";
import { RUN_SCRIPT_NAME } from "../hosts/folders.ts";
import { isAwaitedConfined, ticketOnArrival } from "../hosts/shell-prefix.ts";
import { readTicket, redeemTicket, type Ticket } from "../hosts/ticket.ts";
import { argumentsOf, openReply } from "./bell.ts";
import { BorrowedStreams } from "./borrowed-streams.ts";
import { buildStamp } from "./build-stamp.ts";
import type { Resident } from "./resident.ts";
import { failureStatus, type RunOrder } from "./run-protocol.ts";
import type { Runs } from "./runs.ts";

/** On this descriptor the script writes `go`, and then the name of each signal that it gets. */
const WORDS = 4;

interface Request extends Pick<RunOrder, "cwd" | "env"> {
  spendTicket(): Ticket;
}

/** Runs the command of a waiting `bin/ambit-run.bash`, or tells it to start Node. `stop` ends the command. */
export async function serveScript(pid: number, resident: Resident, runs: Runs, stop: AbortSignal): Promise<void> {
  const reply = openReply(pid);
  let streams: BorrowedStreams | undefined;
  try {
    const request = unlessThrown(() => requestOf(pid, resident));
    streams = request && unlessThrown(() => new BorrowedStreams(pid));
    if (!request || !streams) return void writeSync(reply, "-");
    const script = new WaitingScript(pid, streams, stop);
    try {
      writeSync(reply, "=");
      const status = (await script.agrees) ? await script.run(request, runs) : undefined;
      // With no status, the script says that the resident has ended.
      if (status !== undefined && !stop.aborted) writeSync(reply, `${status}\n`);
    } finally {
      script.close();
    }
  } finally {
    closeSync(reply);
    streams?.close();
  }
}

/** Only a supervised command is served: any other takes its limits and its terminal from the process that starts it. */
function requestOf(pid: number, resident: Resident): Request | undefined {
  const { stateFolder } = resident;
  const words = argumentsOf(pid, RUN_SCRIPT_NAME);
  if (!words || resident.isOutdated(buildStamp(pid))) return undefined;
  const [isHooked, id = "", command = ""] = [words[0] === "--hooked", ...words.slice(-2)] as const;
  const [cwd, env] = [readlinkSync(`/proc/${pid}/cwd`), { ...environmentOf(pid), AMBIT_HOME: stateFolder }];
  const isConfined = isHooked ? isAwaitedConfined(stateFolder, id, command) : readTicket(stateFolder, id)?.isConfined;
  if (!isConfined || sandboxLevel(env) !== "supervised") return undefined;
  const spendTicket = (): Ticket =>
    isHooked ? ticketOnArrival(stateFolder, id, command, cwd) : redeemTicket(stateFolder, id, command);
  return { cwd, env, spendTicket };
}

class WaitingScript {
  /** False if it gave up before the answer came. */
  readonly agrees: Promise<boolean>;
  readonly #streams: BorrowedStreams;
  readonly #umask: number;
  readonly #words: Socket;
  /** One that came before the command began, which then never does. */
  #earlySignal: NodeJS.Signals | undefined;
  #launched: Launched | undefined;

  constructor(pid: number, streams: BorrowedStreams, stop: AbortSignal) {
    const fd = openSync(`/proc/${pid}/fd/${WORDS}`, constants.O_RDONLY | constants.O_NONBLOCK);
    this.#streams = streams;
    this.#umask = umaskOf(pid);
    this.#words = destroyedOnAbort(new Socket({ fd, writable: false }), stop);
    this.agrees = new Promise((agreed) => {
      const onWord = (word: string): void => (word === "go" ? agreed(true) : this.#signal(word as NodeJS.Signals));
      this.#words.on("close", () => agreed(false)).on("close", this.#onGone);
      readLines(this.#words, onWord).catch(() => {});
    });
  }

  /** Gives the exit status. */
  async run({ cwd, env, spendTicket }: Request, runs: Runs): Promise<number> {
    const streams = this.#streams;
    try {
      const ticket = spendTicket();
      const prelude = [`umask ${this.#umask.toString(8)}`, ...(streams.isMerged ? ["exec >&2"] : [])];
      const outcome = await runs.carryOut(
        { command: ticket.command, cwd, env, ticket, canAsk: false },
        { piping: { input: streams.input, prelude }, launch: (run) => this.#launch(run) },
      );
      await streams.tell(outcome?.notes ?? [], outcome?.hasJobs);
      return outcome?.exitCode ?? statusAfter(this.#earlySignal ?? "SIGKILL");
    } catch (error) {
      await streams.tell([messageOf(error)]);
      return failureStatus(error);
    }
  }

  close(): void {
    this.#words.off("close", this.#onGone).destroy();
  }

  async #launch(run: Run): Promise<Ending | undefined> {
    if (this.#earlySignal || this.#words.destroyed) return undefined;
    this.#launched = launchPiped(run, this.#streams.input);
    this.#streams.copyFrom(this.#launched, run.launch.masks ?? []);
    const exit = await this.#launched.exited;
    await this.#streams.drain();
    return this.#words.destroyed ? undefined : { ...exit, errors: this.#streams.errors };
  }

  #signal(signal: NodeJS.Signals): void {
    if (this.#launched) void this.#launched.signal(signal);
    else this.#earlySignal ??= signal;
  }

  readonly #onGone = (): void => {
    this.#signal("SIGKILL");
    this.#streams.abandon();
  };
}
