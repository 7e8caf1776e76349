import { spawn } from "node:child_process";
import { closeSync, fstatSync } from "node:fs";
import { join } from "node:path";
import type { Stream } from "../os/child.ts";
import { fileIdentity } from "../os/identity.ts";
import { noteLines } from "../os/output.ts";
import { openPipe } from "../os/pipe.ts";
import { INSTALL_FOLDER } from "../os/places.ts";
import { isTerminal, openTerminal } from "../os/terminal.ts";
import type { Masks } from "../secrets/mask.ts";
import { Replacer } from "../secrets/replacer.ts";
import { type Exit, type Launch, Launched } from "./launch.ts";
import { Tap, writeAll } from "./tap.ts";

export const PASSED_SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT", "SIGUSR1", "SIGUSR2", "SIGWINCH"] as const;

const CUT_OFF =
  "This runs outside the sandbox, so it gets no terminal and no typed input. Put its input in the command.";

export interface AttachOptions {
  readonly timeout?: number;
  readonly signal: AbortSignal;
  /** A person is at the terminal. */
  readonly isInteractive: boolean;
  /** An agent is at the terminal. */
  readonly isTypedInto?: boolean | undefined;
}

/** What `job-output.main.ts` is told. `held` is the start of a possible value that was read already, in base 64. */
export interface JobOutputOrder {
  readonly masks: Masks;
  readonly streams: readonly { readonly source: number; readonly target: number; readonly held: string }[];
}

/** Runs a launch on this process's own streams, and passes this process's signals on to it. */
export async function runAttached(
  launch: Launch,
  { timeout, signal, isInteractive, isTypedInto }: AttachOptions,
): Promise<Exit & { errors: string }> {
  const { masks = [] } = launch;
  // Nothing decides what is typed, so it must not reach a program outside the sandbox. Such a program gets no
  // terminal at all, since a pager reads keys from its output.
  const isCutOff = isTypedInto === true && (!launch.confined || launch.isBrokered === true) && isTerminal(0);
  if (isCutOff) writeAll(2, Buffer.from(noteLines([CUT_OFF], "")));
  // A person's terminal is left alone, since pagers and editors read keys from it. Nobody reads another device.
  const isMasked = (target: number): boolean =>
    isCutOff || (masks.length > 0 && (isTerminal(target) ? !isInteractive : !fstatSync(target).isCharacterDevice()));
  // Stderr is also tapped so that errors can be explained, but not for a terminal or a job that outlives this process.
  const isExplained = launch.confined && !launch.lingers && !isInteractive;
  const open = (target: number): { read: number; write: number } =>
    !isCutOff && isMasked(target) && isTerminal(target) ? openTerminal(target) : openPipe();
  const errors = isMasked(2) || isExplained ? open(2) : undefined;
  // Where stdout and stderr lead to one place, tapping them apart would change their order.
  const isShared =
    fileIdentity(fstatSync(1)) === fileIdentity(fstatSync(2)) && (isMasked(1) || !fstatSync(1).isCharacterDevice());
  const output = !isShared && isMasked(1) ? open(1) : undefined;

  const stdout: Stream = (isShared ? errors : output)?.write ?? "inherit";
  const launched = new Launched(
    launch,
    [isCutOff ? "ignore" : "inherit", stdout, errors?.write ?? "inherit"],
    isInteractive,
  );
  const replacer = new Replacer(masks);
  const taps = [output, errors].flatMap((ends, index) => {
    if (!ends) return [];
    closeSync(ends.write);
    return new Tap(ends.read, index + 1, replacer.stream());
  });

  // The handlers are never removed: a late signal must not kill this process while the changes are settled.
  for (const name of PASSED_SIGNALS) process.on(name, () => launched.signal(name));
  const exit = await launched.watch(timeout, signal);
  const hasWriters = await Promise.all(taps.map((tap) => tap.drain()));
  const ofJobs =
    (launch.lingers || launch.confined) && !exit.stopped ? taps.filter((_, index) => hasWriters[index]) : [];
  if (ofJobs.length > 0) await handOver(ofJobs, masks);
  await Promise.all(taps.map((tap) => tap.close(ofJobs.includes(tap))));
  return { ...exit, errors: taps.find(({ target }) => target === 2)?.seen.tail ?? "" };
}

/** Leaves the taps to a process that stays for as long as a background job holds their other ends. */
function handOver(taps: readonly Tap[], masks: Masks): Promise<void> {
  const targets = [1, 2].map((target) => (taps.some((tap) => tap.target === target) ? target : "ignore"));
  const streams = taps.map(({ target, stream }, index) => ({
    source: 3 + index,
    target,
    held: stream.held().toString("base64"),
  }));
  const child = spawn(process.execPath, [join(INSTALL_FOLDER, "dist/job-output.cjs")], {
    cwd: "/",
    env: {},
    detached: true,
    stdio: ["pipe", ...targets, ...taps.map(({ source }) => source)],
  });
  child.unref();
  return new Promise((done) => {
    child.on("error", () => done());
    child.stdin?.on("error", () => done()).end(JSON.stringify({ masks, streams } satisfies JobOutputOrder), done);
  });
}
