import { closeSync, openSync } from "node:fs";
import { Socket } from "node:net";
import { Channel } from "../../os/channel.ts";
import type { Child, Stream } from "../../os/child.ts";
import { openPipe } from "../../os/pipe.ts";
import { umaskOf } from "../../os/processes.ts";
import { sendDescriptors, socketPair } from "./descriptors.ts";

export interface SpawnOrder {
  readonly file: string;
  readonly args: readonly string[];
  /** The umask. */
  readonly mask: number;
}

export type SpawnEvent = { pid: number | undefined } | { code: number | null; signal: NodeJS.Signals | null };

/** Has the launcher thread at `launcher` start a program on this process's streams. It dies with this process. */
export function spawnSupervised(
  launcher: string,
  file: string,
  args: readonly string[],
  streams: readonly Stream[],
): Child {
  const [control, theirControl] = socketPair();
  const opened = [theirControl];
  const pipes: (Socket | undefined)[] = [];
  const theirs = streams.map((stream, index) => {
    if (typeof stream === "number") return stream;
    if (stream === "inherit") return index;
    const { read, write } = stream === "ignore" ? { read: openSync("/dev/null", "r+"), write: -1 } : openPipe();
    if (stream !== "ignore")
      pipes[index] = new Socket({
        fd: stream === "in" ? write : read,
        readable: stream === "out",
        writable: stream === "in",
      });
    opened.push(stream === "out" ? write : read);
    return opened.at(-1) as number;
  });

  const socket = new Socket({ fd: control });
  let started: (pid: number | undefined) => void = () => {};
  const pid = new Promise<number | undefined>((resolve) => (started = resolve));
  const exit: Child["exit"] = new Promise((resolve) => {
    const channel = new Channel<SpawnEvent, SpawnOrder>(socket, (event) => {
      if ("pid" in event) return started(event.pid);
      resolve(event);
      socket.destroy();
    });
    // The launcher has died, and so have the commands that it started.
    socket.on("close", async () => {
      started(undefined);
      resolve({ code: null, signal: (await pid) === undefined ? null : "SIGKILL" });
    });
    channel.send({ file, args, mask: umaskOf(process.pid) });
  });
  try {
    sendDescriptors(launcher, [theirControl, ...theirs]);
  } catch {
    // With the other ends closed, the exit tells that it never began.
  }
  for (const descriptor of opened) closeSync(descriptor);
  return { pid, pipes, exit, handle: socket };
}
