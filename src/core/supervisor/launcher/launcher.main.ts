// A thread of the supervisor that carries the seccomp filter, and starts commands so that they inherit it. A filter
// cannot be removed and a new thread is slow to create, so this one lives on and starts them all.
import { spawn } from "node:child_process";
import { closeSync } from "node:fs";
import { Socket } from "node:net";
import { parentPort } from "node:worker_threads";
import { Channel } from "../../os/channel.ts";
import { checked, whenReadable } from "../../os/native.ts";
import { installFilter, type ReadStops } from "../kernel/filter.ts";
import { syscallWithNumbers, umask, unshare } from "../kernel/libc.ts";
import { numberOf, OWN } from "../kernel/syscalls.ts";
import { listenForDescriptors, receiveDescriptors } from "./descriptors.ts";
import type { SpawnEvent, SpawnOrder } from "./spawn.ts";

const [CLONE_FS, CLOSE_RANGE_CLOEXEC] = [0x200, 4];

/** The first file descriptor is the requester's control socket. The others become the command's stdio. */
function serve([control, ...stdio]: number[]): void {
  if (control === undefined) return;
  const socket = new Socket({ fd: control });
  const closeStreams = (): void => {
    for (const descriptor of stdio.splice(0)) closeSync(descriptor);
  };
  const channel: Channel<SpawnOrder, SpawnEvent> = new Channel(
    socket.on("close", closeStreams),
    ({ file, args, mask }) => {
      umask(mask);
      const child = spawn(file, args, { cwd: "/", env: {}, stdio, detached: true });
      closeStreams();
      channel.send({ pid: child.pid });
      child.on("exit", (code, signal) => channel.send({ code, signal })).on("error", () => socket.destroy());
      socket.on("close", () => child.kill("SIGKILL"));
    },
  );
}

// Commands must not inherit the file descriptors that the supervisor inherited.
checked(syscallWithNumbers(numberOf(OWN.close_range) ?? -1, 3, 2 ** 31 - 1, CLOSE_RANGE_CLOEXEC));
// Gives this thread its own umask, which the supervising thread must not share.
checked(unshare(CLONE_FS));
parentPort?.once("message", ({ socket, reads }: { socket: string; reads: ReadStops }) => {
  const inbox = listenForDescriptors(socket);
  whenReadable(inbox, () => serve(receiveDescriptors(inbox)));
  parentPort?.postMessage(installFilter(reads));
});
