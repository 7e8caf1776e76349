// Tries what the supervisor needs of the kernel, and prints "works" or the cause.
import { spawn } from "node:child_process";
import { writeSync } from "node:fs";
import { codeOf, messageOf } from "../model/errors.ts";
import { installFilter } from "./kernel/filter.ts";
import { copyDescriptor } from "./kernel/libc.ts";
import { ARCHITECTURES } from "./kernel/syscalls.ts";

function attempt(what: string, step: () => unknown): string | undefined {
  try {
    return void step();
  } catch (error) {
    return `${codeOf(error) ?? messageOf(error)} from ${what}`;
  }
}

const child = spawn("/bin/sh", ["-c", "read line"]);
const problem =
  (ARCHITECTURES.includes(process.arch) ? undefined : `${process.arch} is not supported`) ??
  attempt("a look into a child process", () => copyDescriptor(child.pid ?? 0, 0)) ??
  attempt("seccomp", () => installFilter("none"));
writeSync(1, problem ?? "works");
// Nobody answers this thread's stopped calls, so it must make none on its way out.
process.kill(process.pid, "SIGKILL");
