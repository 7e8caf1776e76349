import { spawn } from "node:child_process";
import type { Socket } from "node:net";
import type { Environment } from "./places.ts";

/** What a child gets as one of its descriptors. `in` and `out` are pipes that it reads from and writes to. */
export type Stream = "in" | "out" | "inherit" | "ignore" | number;

/** A process that this one started, or had started. */
export interface Child {
  /** `undefined` if it never began. */
  readonly pid: Promise<number | undefined>;
  /** This process's end of each pipe, by the child's descriptor. */
  readonly pipes: readonly (Socket | undefined)[];
  /** What keeps this process alive until the exit. */
  readonly handle: { ref(): unknown; unref(): unknown };
  /** Both are `null` if it never began. */
  readonly exit: Promise<{ code: number | null; signal: NodeJS.Signals | null }>;
}

export function spawnChild(
  file: string,
  args: readonly string[],
  streams: readonly Stream[],
  options: { cwd: string; env: Environment; detached: boolean },
): Child {
  const stdio = streams.map((stream) => (stream === "in" || stream === "out" ? "pipe" : stream));
  const child = spawn(file, args, { ...options, stdio });
  return {
    pid: Promise.resolve(child.pid),
    handle: child,
    pipes: child.stdio.map((pipe) => (pipe ?? undefined) as Socket | undefined),
    exit: new Promise((done) => {
      child.on("exit", (code, signal) => done({ code, signal })).on("error", () => done({ code: null, signal: null }));
    }),
  };
}
