import type { ChildProcess } from "node:child_process";
import { resolve } from "node:path";
import type { Readable } from "node:stream";
import { Commands } from "../guard/commands.ts";
import type { Pipeline } from "../guard/pipeline.ts";
import { AmbitError, messageOf } from "../model/errors.ts";
import type { Grant, Permit } from "../model/gate.ts";
import { isPathOperation } from "../model/operation.ts";
import { isWithin } from "../model/paths.ts";
import { Launched } from "../sandbox/launch.ts";
import { sandboxLevel } from "../sandbox/level.ts";
import { canRefreshViews } from "../sandbox/refresh-view.ts";
import { realPath } from "../system/resolve.ts";
import { readLines } from "./lines.ts";
import { findProgram, serverCode } from "./server-code.ts";
import { serverEnvironment } from "./server-environment.ts";
import type { Channel, ChannelListener } from "./server-link.ts";
import { StagedWrites } from "./staged-writes.ts";
import type { Instance, Launching, Server } from "./upstream.ts";

export interface LocalCommand {
  readonly argv: readonly string[];
  /** Names of variables that the server gets in a sandbox. */
  readonly variables: readonly string[];
  readonly readable: readonly string[];
  /** The person has asked that the server's writes are not staged. */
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
  const isStaged = level === "staged" && !isMapped && !command.writesDirectly && canRefreshViews(first.env);
  if (level === "none") warn(`${name} runs unconfined, because this machine has no sandbox. See: ambit doctor`);
  return {
    isConfined: level !== "none",
    isStaged,
    async start(launching) {
      const { cwd, env } = launching.pipeline;
      const [program = ""] = command.argv;
      if (!findProgram(program, { cwd, path: env.PATH ?? "" })) throw new AmbitError(`"${program}" was not found`);
      if (level === "none") return startUnconfined(command, launching);
      const writes = isStaged ? new StagedWrites(launching.pipeline, name, warn) : undefined;
      return startConfined(command, launching, writes, isMapped);
    },
  };
}

/** The person who wrote the command into a host's settings has let it run. Its calls are still decided. */
function startUnconfined({ argv: [file = "", ...args] }: LocalCommand, { pipeline, listener }: Launching): Instance {
  const launch = { file, args, cwd: pipeline.cwd, env: pipeline.env, confined: false, lingers: false };
  const launched = new Launched(launch, ["pipe", "pipe", "inherit"]);
  return overPipes(launched.child, listener, async () => {
    launched.stop();
    await launched.exited;
  });
}

async function startConfined(
  command: LocalCommand,
  { pipeline, listener, grants }: Launching,
  writes: StagedWrites | undefined,
  isMapped: boolean,
): Promise<Instance> {
  const { cwd, env, policy } = pipeline;
  const [program = "", ...args] = command.argv;
  const reserved = [policy.home, policy.project, pipeline.stateFolder];
  const code = serverCode(command.argv, { cwd, path: env.PATH ?? "", reserved });
  const commands = new Commands(pipeline);
  const close = async (): Promise<void> => {
    await commands.close();
    await writes?.close();
  };
  try {
    const served = await commands.serve(program, args, {
      env: serverEnvironment(env, command.variables),
      readable: [...code, ...command.readable.map((path) => resolve(cwd, path))],
      grants,
      snapshot: !isMapped,
      overlays: writes && ((roots) => writes.open(roots)),
    });
    writes?.begin(served);
    return {
      ...overPipes(served.child, listener, close),
      supervise: writes && ((admitted, exchange) => writes.supervise(admitted, exchange)),
      showsSecret: isMapped ? undefined : served.showsSecret,
      beyondReach: (permit) => beyondSandbox(permit, pipeline, writes?.roots ?? []),
    };
  } catch (error) {
    await close();
    throw error;
  }
}

/** What a call may do that the rules behind a running sandbox did not allow by themselves. */
function beyondSandbox({ decision, grants }: Permit, { policy }: Pipeline, staged: readonly string[]): Grant[] {
  const files = decision.effects.filter(({ op, target }) => {
    if (!isPathOperation(op) || (op !== "read" && staged.some((root) => isWithin(target, root)))) return false;
    return policy.path(op === "read" ? op : "write", target, undefined).verdict !== "allow";
  });
  return [...files, ...grants.filter(({ op }) => op === "network")];
}

function overPipes(child: ChildProcess, listener: ChannelListener, close: () => Promise<void>): Channel {
  const output = readLines(child.stdout as Readable, (line) => listener.onLine(line)).catch((error) =>
    listener.onEnd(messageOf(error)),
  );
  const onExit = async (): Promise<void> => {
    await Promise.race([output, new Promise((resume) => setTimeout(resume, LAST_WORDS_MS).unref())]);
    listener.onEnd(child.signalCode ? `was ended by ${child.signalCode}` : `exited with status ${child.exitCode}`);
  };
  if ((child.exitCode ?? child.signalCode) === null) child.on("exit", onExit);
  else void onExit();
  child.on("error", (error) => listener.onEnd(`could not be started: ${error.message}`));
  // The exit says more than a closed pipe does.
  child.stdin?.on("error", () => {});
  return {
    send: ({ line }) => child.stdin?.write(`${line}\n`),
    close: () => close().finally(() => child.stdout?.destroy()),
  };
}
