import { type ChildProcess, spawn } from "node:child_process";
import { drained } from "../../../core/os/output.ts";
import type { Environment } from "../../../core/os/places.ts";
import { sendSignal } from "../../../core/os/processes.ts";

export interface Launch {
  readonly cwd: string;
  readonly env: Environment;
  /** Ends the program with all that it started. */
  readonly signal: AbortSignal;
  /** The program's background jobs may keep its output open, so only its exit is awaited. */
  readonly leavesJobs?: boolean;
}

export interface Finished {
  /** `null` if a signal ended it. */
  readonly status: number | null;
  readonly stdout: string;
  readonly stderr: string;
}

const MOST_OUTPUT = 1 << 20;

/** Starts a program in a process group of its own, so that the signal can end all of it. */
export function startProgram(
  [program = "", ...args]: readonly string[],
  { cwd, env, signal }: Launch,
  stdio: ("ignore" | "pipe" | "ipc")[],
): ChildProcess {
  signal.throwIfAborted();
  const child = spawn(program, args, { cwd, env, stdio, detached: true });
  const endGroup = (): unknown => child.pid && sendSignal(-child.pid, "SIGKILL");
  signal.addEventListener("abort", endGroup);
  child.on("close", () => signal.removeEventListener("abort", endGroup));
  child.stdin?.on("error", () => {});
  return child;
}

export function runProgram(argv: readonly string[], launch: Launch, input?: string): Promise<Finished> {
  return new Promise((resolve, reject) => {
    const child = startProgram(argv, launch, [input === undefined ? "ignore" : "pipe", "pipe", "pipe"]);
    const output = { stdout: "", stderr: "" };
    for (const name of ["stdout", "stderr"] as const) {
      child[name]?.setEncoding("utf8").on("data", (text) => {
        if (output[name].length < MOST_OUTPUT) output[name] += text;
      });
    }
    child.stdin?.end(input);
    child.on("error", reject).on("close", (status) => resolve({ status, ...output }));
    if (launch.leavesJobs) child.on("exit", (status) => drained().then(() => resolve({ status, ...output })));
  });
}
