import { readlinkSync } from "node:fs";
import { basename } from "node:path";
import { unlessThrown } from "../../model/errors.ts";
import { pidsIn, processFile } from "../../os/processes.ts";
import { listeners } from "../net/listeners.ts";

const ASKS_FOR_OWNER = /(^|[\s/;&|(`])(lsof|fuser|ss|netstat|kill-port)(?![\w./-])/;
const PORT_IS_TAKEN = /EADDRINUSE|already in use/i;
const MOST_NAMED = 8;
/** As for the kernel's own names. */
const LONGEST_NAME = 15;

/** Whether a command looked for the process behind a port, or met a port that was taken. */
export function wantsPortOwners(text: string, errors: string): boolean {
  return ASKS_FOR_OWNER.test(text) || PORT_IS_TAKEN.test(errors);
}

/**
 * A note on the processes that listen in the session whose process 1 is `holder`. The kernel shows a process's
 * descriptors only to those who may also read its memory, so no command can find that out about another.
 */
export function portOwnersNote(holder: number, pids: readonly number[]): string[] {
  const ports = new Map(listeners(holder).map(({ inode, port }) => [`socket:[${inode}]`, port]));
  const owners = new Map<number, number>();
  for (const pid of ports.size > 0 ? pids : []) {
    const folder = `/proc/${holder}/root/proc/${pid}/fd`;
    for (const descriptor of unlessThrown(() => pidsIn(folder)) ?? []) {
      const port = ports.get(unlessThrown(() => readlinkSync(`${folder}/${descriptor}`)) ?? "");
      if (port && !owners.has(port)) owners.set(port, pid);
    }
  }
  const stops = [...owners]
    .slice(0, MOST_NAMED)
    .map(([port, pid]) => `\`kill ${pid}\` stops ${programName(holder, pid)} on port ${port}`);
  return stops.length > 0 ? [`lsof, fuser and ss cannot see which earlier job holds a port. ${stops.join("; ")}.`] : [];
}

function programName(holder: number, pid: number): string {
  const name = processFile(holder, `root/proc/${pid}/comm`).trim();
  // Newer versions of Node name their main thread, and the kernel takes that for the process's name.
  if (!name.endsWith("MainThread")) return name;
  return basename(processFile(holder, `root/proc/${pid}/cmdline`).split("\0")[0] || name).slice(0, LONGEST_NAME);
}
