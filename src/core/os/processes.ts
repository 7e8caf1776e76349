import { readdirSync, readFileSync } from "node:fs";
import { unlessThrown } from "../model/errors.ts";
import type { Environment } from "./places.ts";

export interface Process {
  readonly pid: number;
  readonly parent: number;
  readonly group: number;
}

export function isRoot(): boolean {
  return process.getuid?.() === 0;
}

/** A file about a process, or nothing once the process is gone. */
export function processFile(pid: number, name: string): string {
  return unlessThrown(() => readFileSync(`/proc/${pid}/${name}`, "latin1")) ?? "";
}

export function childrenOf(pid: number | undefined): number[] {
  return (pid ? (processFile(pid, `task/${pid}/children`).match(/\d+/g) ?? []) : []).map(Number);
}

export function isStopped(pid: number | undefined): boolean {
  return pid !== undefined && /^State:\s+T/m.test(processFile(pid, "status"));
}

export function environmentOf(pid: number): Environment {
  const env: Record<string, string> = {};
  for (const entry of readFileSync(`/proc/${pid}/environ`, "utf8").split("\0")) {
    const equals = entry.indexOf("=");
    if (equals > 0) env[entry.slice(0, equals)] = entry.slice(equals + 1);
  }
  return env;
}

export function umaskOf(pid: number): number {
  return Number.parseInt(/^Umask:\s+(\d+)/m.exec(processFile(pid, "status"))?.[1] ?? "077", 8);
}

export function pidsIn(procFolder: string): number[] {
  return readdirSync(procFolder).map(Number).filter(Number.isInteger);
}

/** Where there is no `/proc`. `text` is a process's words and, if asked for, its variables. */
function listedByPs(withVariables = false): (Process & { readonly text: string })[] {
  const { spawnSync } = process.getBuiltinModule("node:child_process");
  const columns = ["pid", "ppid", "pgid", "state", "command"].flatMap((name) => ["-o", `${name}=`]);
  const options = { env: {}, encoding: "utf8", maxBuffer: Infinity } as const;
  const { stdout } = spawnSync("/bin/ps", [withVariables ? "axeww" : "axww", ...columns], options);
  return [...(stdout ?? "").matchAll(/^ *(\d+) +(\d+) +(\d+) +[^Z ]\S* +(.*)$/gm)].map(
    ([, pid, parent, group, text = ""]) => ({ pid: Number(pid), parent: Number(parent), group: Number(group), text }),
  );
}

/** The processes whose words, or variables, pass a test. They come with spaces between them. */
export function findProcesses(part: "cmdline" | "environ", test: (text: string) => boolean): number[] {
  return process.platform === "linux"
    ? pidsIn("/proc").filter((pid) =>
        test(Buffer.from(processFile(pid, part), "latin1").toString().replaceAll("\0", " ").trimEnd()),
      )
    : listedByPs(part === "environ").flatMap(({ pid, text }) => (test(text) ? pid : []));
}

/** The processes that still run. */
export function runningProcesses(): Process[] {
  if (process.platform !== "linux") return listedByPs();
  return pidsIn("/proc").flatMap((pid) => {
    const stat = processFile(pid, "stat");
    // The name, in brackets, may hold anything. A zombie with other threads left is still at work.
    const fields = stat.slice(stat.lastIndexOf(")") + 2).split(" ");
    const hasEnded = !stat || (fields[0] === "Z" && Number(fields[17]) <= 1);
    return hasEnded ? [] : { pid, parent: Number(fields[1]), group: Number(fields[2]) };
  });
}

export function descendantsOf(pids: readonly number[], processes: readonly Process[]): Process[] {
  const found: Process[] = [];
  for (let parents = new Set(pids); parents.size > 0; ) {
    const children = processes.filter(({ parent }) => parents.has(parent));
    found.push(...children);
    parents = new Set(children.map(({ pid }) => pid));
  }
  return found;
}

/** Kills the processes that `find` names, with all that they started, until it names none. */
export async function killAll(find: (processes: readonly Process[]) => readonly number[]): Promise<void> {
  for (let pause = 1; ; pause = Math.min(pause * 2, 100)) {
    const processes = runningProcesses();
    const pids = find(processes);
    const killed = [...pids, ...descendantsOf(pids, processes).map(({ pid }) => pid)].filter((pid) =>
      sendSignal(pid, "SIGKILL"),
    );
    if (killed.length === 0) return;
    await new Promise((resume) => setTimeout(resume, pause));
  }
}

/** Signals a process, or with a negative number a group. Says whether there was one. */
export function sendSignal(pid: number, signal: NodeJS.Signals | 0): boolean {
  return unlessThrown(() => process.kill(pid, signal)) ?? false;
}

/** Differs after each start of the machine. Only Linux has one. */
export function bootId(): string | undefined {
  return unlessThrown(() => readFileSync("/proc/sys/kernel/random/boot_id", "latin1").trim());
}
