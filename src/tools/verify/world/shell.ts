import { randomUUID } from "node:crypto";
import { type Launch, startProgram } from "./program.ts";

/**
 * Gives a function that runs one command after another, each in a new `bash -c`, and resolves to its output.
 * A small shell starts them, because a fork of this process costs more than most of the commands do.
 */
export function startShell(launch: Launch): (command: string) => Promise<string> {
  const end = randomUUID();
  const loop = `while IFS= read -rd '' command; do bash -c "$command" < /dev/null 2>&1; echo ${end}; done`;
  const shell = startProgram(["bash", "--norc", "-c", loop], launch, ["pipe", "pipe", "ignore"]);
  let output = "";
  let waiting: { resolve(output: string): void; reject(error: Error): void } | undefined;
  let failure: Error | undefined;
  const fail = (error: Error): void => {
    failure ??= error;
    waiting?.reject(failure);
  };
  shell.on("error", fail).on("exit", () => fail(new Error("bash ended.")));
  shell.stdout?.setEncoding("utf8").on("data", (text) => {
    output += text;
    const [done = "", rest] = output.split(`${end}\n`);
    if (rest === undefined) return;
    output = rest;
    waiting?.resolve(done);
  });
  return (command) =>
    new Promise((resolve, reject) => {
      waiting = { resolve, reject };
      if (failure) reject(failure);
      else shell.stdin?.write(`${command}\0`);
    });
}
