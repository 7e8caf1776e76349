import { readFileSync } from "node:fs";
import { basename } from "node:path";

const SHELL = /^-?(ba|da|z|k|fi)?sh$/;

export interface HostProcess {
  readonly pid: number;
  /** Its command line. */
  readonly words: readonly string[];
}

/** The hook's nearest ancestor that is no shell. `undefined` where there is no `/proc`. */
export function hostProcess(hookPid: number): HostProcess | undefined {
  try {
    for (let pid = hookPid; ; ) {
      const status = readFileSync(`/proc/${pid}/stat`, "utf8");
      pid = Number(status.slice(status.lastIndexOf(")")).split(" ", 3)[2]);
      const words = readFileSync(`/proc/${pid}/cmdline`, "utf8").split("\0");
      if (!SHELL.test(basename(words[0] ?? ""))) return { pid, words };
    }
  } catch {
    return undefined;
  }
}

/** The values of an option that takes any number of them and may be repeated. */
export function optionValues(words: readonly string[], ...names: string[]): string[] {
  let isWanted = false;
  return words.flatMap((word) => {
    if (!word.startsWith("-")) return isWanted && word ? word : [];
    const [name = "", ...value] = word.split("=");
    isWanted = names.includes(name);
    return isWanted && value.length > 0 ? value.join("=") : [];
  });
}
