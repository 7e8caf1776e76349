import { constants, fstatSync, openSync } from "node:fs";
import { cFunction, checked } from "./native.ts";
import { systemProgram } from "./programs.ts";

const { O_NOCTTY, O_NONBLOCK, O_RDWR } = constants;
const grantpt = cFunction("int grantpt(int)");
const unlockpt = cFunction("int unlockpt(int)");
const ptsname = cFunction("int ptsname_r(int, void *, size_t)");

/** A pipe whose writer sees a terminal of the same size as `like`. It passes bytes as they are. */
export function openTerminal(like: number): { read: number; write: number } {
  const read = openSync("/dev/ptmx", O_RDWR | O_NOCTTY | O_NONBLOCK);
  const name = Buffer.alloc(128);
  checked(grantpt(read));
  checked(unlockpt(read));
  ptsname(read, name, name.length);
  const write = openSync(name.subarray(0, name.indexOf(0)), O_RDWR | O_NOCTTY);
  const [rows = "0", columns = "0"] = stty(like, "size").match(/\d+/g) ?? [];
  stty(write, "-opost", "rows", rows, "cols", columns);
  return { read, write };
}

function stty(terminal: number, ...args: string[]): string {
  const { spawnSync } = process.getBuiltinModule("node:child_process");
  const program = systemProgram("stty", {}) ?? "/bin/stty";
  return spawnSync(program, args, { stdio: [terminal, "pipe", "ignore"], encoding: "utf8", env: {} }).stdout ?? "";
}

export function isTerminal(descriptor: number): boolean {
  return fstatSync(descriptor).isCharacterDevice() && process.getBuiltinModule("node:tty").isatty(descriptor);
}
