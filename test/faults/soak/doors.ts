// The ways in which an agent reaches the world. Each is `(op, target, text) => { ok, held?, output }`.
import { fork } from "node:child_process";
import { once } from "node:events";
import { readFile, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { buildSync } from "esbuild";
import { commandLine } from "../../../src/doors/hosts/rewrite.ts";
import { SETUPS } from "../../../src/tools/setup/setups.ts";
import { asHostReads, callsOf, runAsHost } from "../../support/hooks.ts";
import { AMBIT, REPOSITORY } from "../../support/world.ts";

export const HOST = "claude-code";
const HELD = 125;

const ambit = (...words) => commandLine([process.execPath, AMBIT, ...words]);

/** The host's own tools, and its shell, with no guard. */
export const unguarded = (world) => async (op, target, text) => {
  if (op === "shell") {
    const { status, stdout, stderr } = await runAsHost(target, world);
    return { ok: status === 0, held: status === HELD, output: stdout + stderr };
  }
  return { read: () => readFile(target, "utf8"), write: () => writeFile(target, text), delete: () => rm(target) }
    [op]()
    .then(
      (output = "") => ({ ok: true, output }),
      (error) => ({ ok: false, output: error.message }),
    );
};

function hooked(world, session, hookCommand) {
  const [calls, act] = [callsOf(HOST, world), unguarded(world)];
  return async (op, target, text) => {
    const call = op === "write" ? calls.tool("Write", { file_path: target, content: text }) : calls[op](target);
    const { status, stdout, stderr } = await runAsHost(hookCommand, world, { ...call, session_id: session });
    if (status !== 0) return { ok: false, output: stderr };
    const { passes, input, reason } = asHostReads(HOST, stdout);
    return passes ? act(op, input?.command ?? target, text) : { ok: false, output: reason };
  };
}

/** A program that holds one guard. If it is killed, the next call starts another. */
export class LibraryProcess {
  #program;
  #world;
  #child;

  constructor(world, program) {
    this.#world = world;
    this.#program = program;
  }

  /** Plain JavaScript, so that its memory is the guard's and not a compiler's. */
  static build(world) {
    const outfile = join(world.root, "library-agent.mjs");
    const entryPoints = [join(import.meta.dirname, "library-agent.ts")];
    buildSync({ entryPoints, outfile, bundle: true, platform: "node", format: "esm" });
    return outfile;
  }

  get pid() {
    return this.#child?.pid;
  }

  async call(op, target, text) {
    if (!this.#child?.connected) {
      const { project, env } = this.#world;
      const options = {
        cwd: project,
        env,
        execArgv: ["--expose-gc", "--disable-warning=AmbitWarning"],
        stdio: ["ignore", "ignore", "inherit", "ipc"],
      };
      this.#child = fork(this.#program, [join(REPOSITORY, "dist/index.js")], options);
    }
    const [child, settled] = [this.#child, new AbortController()];
    child.send({ op, target, text }, () => {});
    const [answer] = await Promise.race(["message", "disconnect"].map((event) => once(child, event, settled)));
    settled.abort();
    return answer ?? { ok: false, output: "" };
  }

  end() {
    if (this.#child?.connected) this.#child.disconnect();
  }
}

/** `tools` are the operations that a door has besides its shell. */
export function doorFor(index, world, program) {
  const session = `agent-${index}`;
  const tools = ["read", "write"];
  if (index % 4 === 0) {
    const library = new LibraryProcess(world, program);
    return { kind: "library", tools: [...tools, "delete"], library, call: (...call) => library.call(...call) };
  }
  if (index % 4 === 1)
    return { kind: "warm hook", tools, call: hooked(world, session, SETUPS[HOST].installedCommand(world.env)) };
  if (index % 4 === 2)
    return { kind: "cold hook", tools, call: hooked(world, session, `${ambit("hook", HOST)} || exit 2`) };
  return { kind: "ambit run", tools: [], call: (op, target) => unguarded(world)(op, ambit("run", "--shell", target)) };
}
