import { resolve } from "node:path";
import type { Readable } from "node:stream";
import type { Pipeline } from "../../core/gate/pipeline.ts";
import { AmbitError, messageOf } from "../../core/model/errors.ts";
import type { Grant, Permit } from "../../core/model/gate.ts";
import { isPathOperation } from "../../core/model/operation.ts";
import { isWithin } from "../../core/model/paths.ts";
import { readLines } from "../../core/os/lines.ts";
import { noteLines } from "../../core/os/output.ts";
import { realPath } from "../../core/os/resolve.ts";
import type { Policy } from "../../core/policy/policy.ts";
import { Commands } from "../../core/run/commands.ts";
import { Launched } from "../../core/sandbox/launch.ts";
import { sandboxLevel } from "../../core/sandbox/level.ts";
import { findProgram, programCode } from "../../core/sandbox/program-code.ts";
import { copyToErrors } from "../../core/sandbox/tap.ts";
import { errorsIn } from "./message.ts";
import { serverEnvironment } from "./server-environment.ts";
import type { Channel, ChannelListener } from "./server-link.ts";
import type { Instance, Launching, Server } from "./upstream.ts";

export interface LocalCommand {
  readonly argv: readonly string[];
  /** Names of variables that the server gets in a sandbox. */
  readonly variables: readonly string[];
  readonly readable: readonly string[];
  /** The person has asked that the server's writes are not supervised. */
  readonly writesDirectly: boolean;
}

/**
 * The reference filesystem and git servers, whose mappings name all that they change. They are told by the command,
 * which a person wrote, and not by what they say of themselves.
 */
const MAPPED_IN_FULL = /(^|\/)(@modelcontextprotocol\/server-filesystem|mcp[-_]server[-_]git)($|[@=/])/;

/** For the last lines of a server whose descendants keep its output open. */
const LAST_WORDS_MS = 200;

export function localServer(
  name: string,
  command: LocalCommand,
  first: Pipeline,
  warn: (line: string) => void,
): Server {
  const level = sandboxLevel(first.env);
  const isMapped = command.argv.some(
    (word) => MAPPED_IN_FULL.test(word) || MAPPED_IN_FULL.test(realPath(resolve(word))),
  );
  const isSupervised = level === "supervised" && !command.writesDirectly;
  if (level === "none") warn(`${name} runs unconfined, because this machine has no sandbox. See: ambit doctor`);
  return {
    isConfined: level !== "none",
    isSupervised,
    async start(launching) {
      const { cwd, env } = launching.pipeline;
      const [program = ""] = command.argv;
      if (!findProgram(program, { cwd, path: env.PATH ?? "" })) throw new AmbitError(`"${program}" was not found`);
      if (level === "none") return startUnconfined(command, launching);
      return startConfined(command, launching, warn, isMapped);
    },
  };
}

/** The person who wrote the command into a host's settings has let it run. Its calls are still decided. */
function startUnconfined({ argv: [file = "", ...args] }: LocalCommand, { pipeline, listener }: Launching): Instance {
  const launch = { file, args, cwd: pipeline.cwd, env: pipeline.env, confined: false, lingers: false };
  const mask = pipeline.mask("fresh");
  const launched = new Launched(launch, ["in", "out", mask.isEmpty ? "inherit" : "out"]);
  copyToErrors(launched.pipes[2], mask.stream());
  return overPipes(launched, listener, async () => {
    launched.stop();
    await launched.exited;
  });
}

async function startConfined(
  command: LocalCommand,
  { pipeline, listener, grants }: Launching,
  warn: (line: string) => void,
  isMapped: boolean,
): Promise<Instance> {
  const { cwd, env, policy } = pipeline;
  const [program = "", ...args] = command.argv;
  const reserved = [policy.home, policy.project, pipeline.stateFolder];
  const code = programCode(command.argv, { cwd, path: env.PATH ?? "", reserved });
  const commands = new Commands(pipeline);
  const close = (): Promise<void> => commands.close();
  try {
    const served = await commands.serve(program, args, {
      env: serverEnvironment(env, command.variables),
      readable: [...code, ...command.readable.map((path) => resolve(cwd, path))],
      grants,
      writesDirectly: command.writesDirectly,
    });
    return {
      ...overPipes(served.launched, listener, close),
      async supervise({ permit, pipeline: current }, exchange) {
        // A call that is known to only read skips two messages to the supervisor.
        if (isMapped && permit.paths.every(({ op }) => op === "read")) return { answer: await exchange() };
        const { answer, notes } = await served.during(permit, current, exchange, errorsIn);
        for (const note of notes) warn(note);
        // A model does not see the server's log, and would trust an answer that the sandbox has changed.
        return { answer, note: notes.length > 0 ? noteLines(notes, "") : undefined };
      },
      showsSecret: isMapped ? undefined : served.showsSecret,
      beyondReach: (permit) => beyondSandbox(permit, policy, served.supervisedTrees),
    };
  } catch (error) {
    await close();
    throw error;
  }
}

/** The grants that a call has beyond the rules with which the running sandbox was built. */
function beyondSandbox({ decision, grants }: Permit, policy: Policy, supervised: readonly string[]): Grant[] {
  const files = decision.effects.filter(({ op, target }) => {
    if (!isPathOperation(op) || (op !== "read" && supervised.some((root) => isWithin(target, root)))) return false;
    return policy.path(op === "read" ? op : "write", target, undefined).verdict !== "allow";
  });
  return [...files, ...grants.filter(({ op }) => op === "network")];
}

function overPipes(
  { pipes: [input, output], exited }: Launched,
  listener: ChannelListener,
  close: () => Promise<void>,
): Channel {
  const read = readLines(output as Readable, (line) => listener.onLine(line)).catch((error) =>
    listener.onEnd(messageOf(error)),
  );
  void exited.then(async ({ status, failure }) => {
    await Promise.race([read, new Promise((resume) => setTimeout(resume, LAST_WORDS_MS).unref())]);
    listener.onEnd(failure ? "could not be started" : `exited with status ${status}`);
  });
  // The exit says more than a closed pipe does.
  input?.on("error", () => {});
  return {
    send: ({ line }) => input?.write(`${line}\n`),
    close: () => close().finally(() => output?.destroy()),
  };
}
