import { closeSync } from "node:fs";
import { Socket } from "node:net";
import { queueAsker } from "../../core/approvals/queue.ts";
import { type Origin, openPipeline } from "../../core/gate/pipeline.ts";
import { Pipelines } from "../../core/gate/pipelines.ts";
import { AmbitError } from "../../core/model/errors.ts";
import { isPathOperation } from "../../core/model/operation.ts";
import { some } from "../../core/model/text.ts";
import { peerOf } from "../../core/os/peer.ts";
import { type Environment, stateFolder } from "../../core/os/places.ts";
import { copyDescriptor } from "../../core/supervisor/kernel/libc.ts";
import { finishBy } from "../hosts/deadline.ts";
import type { Enclosure } from "../hosts/exchange.ts";
import { answerHook, markedAnswer } from "../hosts/hook.ts";
import { HOST_NAMES, type HostName } from "../hosts/host.ts";
import { catchLaunchedCommands } from "../hosts/shell-prefix.ts";
import { LARGEST_INPUT } from "../hosts/standard-input.ts";
import type { Allowances } from "./allowances.ts";
import type { Visit } from "./hatch.ts";
import type { ToClient } from "./hatch-protocol.ts";

const PATIENCE_MS = 15_000;

/** What hosts tell their commands about themselves and the terminal. None makes a program load or start code. */
const HOSTS_OWN =
  /^(CLAUDECODE|CLAUDE_(PROJECT_DIR|CODE_(ENTRYPOINT|SESSION_ID))|CODEX_(CI|THREAD_ID)|GEMINI_CLI|OPENCODE|(AI_)?AGENT|CI|(COLOR)?TERM|(NO|FORCE)_COLOR|COLUMNS|LINES)$/;
const NO_PAGER_OR_EDITOR = /^(\w+_)?(PAGER=cat|EDITOR=true)$/;
const STEERS_AMBIT = /^(NODE_|LD_|AMBIT_|BASH|GIT_|XDG_|OPENSSL_|GCONV_|(ENV|HOME|PATH|TMPDIR)$)/;

export interface VisitRules {
  /** Opens the project's own policy. What the agent says of its folder or session chooses nothing. */
  readonly origin: Origin;
  readonly env: Environment;
  readonly allowances: Allowances;
  /** The user's settings of the agent. The variables that they set reach its commands. */
  readonly settings: string;
  /** The words after `ambit` of each MCP server that the settings start through Ambit. */
  readonly wrappedServers: readonly (readonly string[])[];
  outsidePath(path: string): string;
  /** The agent's first process, if a person can answer its prompts. */
  promptingProcess(): number | undefined;
}

/** Serves the hook calls, commands and MCP servers of a launched agent. Nothing else of Ambit is open to it. */
export class Visits {
  readonly #rules: VisitRules;
  readonly #pipelines: Pipelines;

  constructor(rules: VisitRules) {
    this.#rules = rules;
    this.#pipelines = new Pipelines(() => openPipeline({ ...rules.origin, env: rules.env }));
  }

  readonly serve = async (visit: Visit): Promise<ToClient> => {
    const [command, first = "", second = "", ...more] = visit.words;
    const host = HOST_NAMES.find((name) => name === first);
    if (command === "hook" && host) return this.#answerHook(visit, host);
    if (command === "run" && this.#rules.allowances.lacksAnswer(visit.words.join(" ")))
      throw new AmbitError("No yes to this command was given at the terminal. Send the plain command again.");
    if (command === "run" && first.startsWith("--ticket=") && second.startsWith("--shell=") && more.length === 0)
      return visit.runOutside(visit.words, visit.cwd, this.#commandEnvironment(visit));
    if (command === "run" && first === "--hooked" && more.length === 1 && more[0]?.startsWith("--shell=")) {
      await this.#pipelines.use(undefined, async (pipeline) => catchLaunchedCommands(pipeline, visit.node));
      const words = [command, first, `--session=${this.#rules.origin.session}`, ...more];
      return visit.runOutside(words, visit.cwd, this.#commandEnvironment(visit));
    }
    if (this.#rules.wrappedServers.some((words) => JSON.stringify(words) === JSON.stringify(visit.words)))
      return this.#startServer(visit);
    throw new AmbitError(
      "This cannot be run from inside `ambit launch`. Ask the user to run it in their own terminal.",
    );
  };

  close(): Promise<void> {
    return this.#pipelines.close();
  }

  async #answerHook(visit: Visit, host: HostName): Promise<ToClient> {
    const { allowances, env, outsidePath, promptingProcess } = this.#rules;
    const input = copyDescriptor(visit.pid, 0);
    // Anything in the sandbox can pose as the host, and would then take Ambit's question for a yes.
    const isFromHost = promptingProcess() !== undefined && peerOf(input) === promptingProcess();
    const payload = await textOf(input);
    const deadline = Date.now() + PATIENCE_MS;
    const enclosure: Enclosure = {
      isPrefixed: visit.env.AMBIT_PREFIXED !== undefined,
      outsidePath,
      noteQuestion: (ticketId) => allowances.noteQuestion(ticketId),
      async open({ tool }, call, { grants, basis }, pipeline) {
        const uses = pipeline.check(call, { sandbox: true, grants }).effects.filter(({ op }) => isPathOperation(op));
        const unreachable = await allowances.admit({
          summary: `${tool} ${call.target}`,
          isCommand: call.op === "shell",
          uses,
          grants,
          basis,
        });
        if (unreachable.length > 0)
          pipeline.refuse(
            call,
            `Under \`ambit launch\`, this tool cannot reach ${some(unreachable)}. Use a shell command for it, which can.`,
          );
      },
    };
    await allowances.beforeCall();
    const reply = await answerHook(
      { host, input: () => payload, cwd: visit.cwd, env, pid: visit.pid, node: visit.node, isGuardedOnly: false },
      {
        enclosure,
        ask: isFromHost ? undefined : queueAsker(stateFolder(env)),
        hasSandbox: () => true,
        inTime: (work) => finishBy(deadline, work),
        withPipeline: (_options, work) => this.#pipelines.use(undefined, work),
      },
    );
    return { status: 0, output: visit.words.includes("--installed") ? markedAnswer(reply) : reply && `${reply}\n` };
  }

  /** A trusted command runs outside every sandbox, so a variable from inside could start any code there. */
  #commandEnvironment({ env: inner }: Visit): Environment {
    const { env, settings } = this.#rules;
    const compact = settings.replaceAll(/"\s*:\s*"/g, '":"');
    const isUsers = (name: string, value: string): boolean =>
      compact.includes(`${JSON.stringify(name)}:${JSON.stringify(value)}`);
    const passes = ([name, value = ""]: [string, string | undefined]): boolean =>
      HOSTS_OWN.test(name) || NO_PAGER_OR_EDITOR.test(`${name}=${value}`) || isUsers(name, value);
    return { ...env, ...Object.fromEntries(Object.entries(inner).filter(passes)) };
  }

  /** In the folder of the launch, since its folder chooses its policy. */
  #startServer({ words, env: inner, runOutside }: Visit): Promise<ToClient> {
    const {
      origin: { cwd = "/", policy },
      env,
    } = this.#rules;
    const chosen = typeof policy === "string" ? [`--policy=${policy}`] : [];
    const named = words.slice(0, words.indexOf("--")).filter((_, at) => words[at - 1] === "--env");
    const given = named.filter((name) => inner[name] && !STEERS_AMBIT.test(name)).map((name) => [name, inner[name]]);
    return runOutside(["mcp", ...chosen, ...words.slice(1)], cwd, { ...env, ...Object.fromEntries(given) });
  }
}

/** Reads a pipe or socket to its end, or to just past the hook's limit. */
async function textOf(descriptor: number): Promise<string> {
  let stream: Socket;
  try {
    stream = new Socket({ fd: descriptor, readable: true, writable: false });
  } catch {
    closeSync(descriptor);
    throw new AmbitError("The hook's input must come through a pipe.");
  }
  let text = "";
  for await (const chunk of stream.setEncoding("utf8")) {
    text += chunk;
    if (text.length > LARGEST_INPUT) break;
  }
  return text;
}
