import { fork } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { bundled } from "../../support/bundle.ts";
import { textOf } from "./input.ts";

const HEAP_MEGABYTES = 512;
const START_MS = 120_000;

/** The child that runs a target. It is started anew after an input has ended it. */
export class Subject {
  #child;
  #arguments;
  #cwd;
  #env;
  #patience;
  #errors = "";

  constructor(name, world, patience) {
    this.#arguments = [name, JSON.stringify(world)];
    this.#cwd = world.project;
    this.#env = world.env;
    this.#patience = patience;
  }

  /** Gives `{ outcome, milliseconds }` in processor time, or a finding's `{ kind, message }`. */
  async run(input) {
    await this.start();
    this.#child.send({ text: textOf(input), variant: input.variant }, () => {});
    return this.#answer(this.#patience);
  }

  async start() {
    if (this.#child) return;
    this.#errors = "";
    this.#child = fork(bundled(join(import.meta.dirname, "child.ts")), this.#arguments, {
      cwd: this.#cwd,
      env: this.#env,
      execArgv: [`--max-old-space-size=${HEAP_MEGABYTES}`, "--enable-source-maps"],
      stdio: ["ignore", "ignore", "pipe", "ipc"],
    });
    this.#child.stderr.on("data", (chunk) => {
      this.#errors += chunk;
    });
    this.#child.on("close", () => {
      this.#child = undefined;
    });
    if ((await this.#answer(START_MS)).kind) throw new Error(`The target did not start.\n${this.#errors}`);
  }

  async close() {
    if (this.#child?.kill("SIGKILL")) await once(this.#child, "close");
  }

  #answer(patience) {
    const child = this.#child;
    return new Promise((done) => {
      let hang: object | undefined;
      const timer = setTimeout(() => {
        hang = { kind: "hang", message: `No answer in ${patience / 1000} s` };
        child.kill("SIGKILL");
      }, patience);
      const settle = (answer) => {
        clearTimeout(timer);
        child.off("message", onMessage).off("close", onClose);
        done(answer);
      };
      const onMessage = (answer) => hang || settle(answer);
      const onClose = () => settle(hang ?? deathOf(this.#errors));
      child.on("message", onMessage).on("close", onClose);
    });
  }
}

function deathOf(errors) {
  if (errors.includes("heap out of memory")) return { kind: "memory", message: `Over ${HEAP_MEGABYTES} MB of heap` };
  return { kind: "crash", message: `The process ended. ${/^\w*Error.*(\n.*)?/m.exec(errors)?.[0] ?? errors}` };
}
