import { readdirSync, readlinkSync } from "node:fs";
import { sendSignal } from "../system/background.ts";
import { descendantsOf, processFile, runningProcesses } from "./processes.ts";
import { unlessUnreachable } from "./view/host-disk.ts";

/** Runs `work` while the processes below `root` stand still, and tells it which paths they hold open. */
export function whilePaused(root: number, work: (open: string[]) => void): void {
  const pids = descendantsOf([root], runningProcesses()).map(({ pid }) => pid);
  for (const pid of pids) sendSignal(pid, "SIGSTOP");
  try {
    work(pids.flatMap(openPaths));
  } finally {
    for (const pid of pids) sendSignal(pid, "SIGCONT");
  }
}

function openPaths(pid: number): string[] {
  const descriptors = unlessUnreachable(() => readdirSync(`/proc/${pid}/fd`)) ?? [];
  const links = ["cwd", ...descriptors.map((descriptor) => `fd/${descriptor}`)];
  const linked = links.flatMap((link) => unlessUnreachable(() => readlinkSync(`/proc/${pid}/${link}`)) ?? []);
  const maps = Buffer.from(processFile(pid, "maps"), "latin1").toString();
  return [...new Set([...linked, ...(maps.match(/(?<= )\/.*/g) ?? [])])];
}
