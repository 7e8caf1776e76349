import { Pauses } from "../../core/approvals/pauses.ts";
import { type ApprovalStore, checkedStore, FolderStore } from "../../core/approvals/store.ts";
import { type GuardedFs, guardedFs } from "../../core/files/fs.ts";
import { type Identity, openPipeline, type Pipeline, type PipelineOptions } from "../../core/gate/pipeline.ts";
import type { Call } from "../../core/model/call.ts";
import type { Decision } from "../../core/model/decision.ts";
import type { Confirm } from "../../core/model/question.ts";
import { guardedFetch } from "../../core/network/fetch.ts";
import type { Bounds, PolicyDocument } from "../../core/policy/document.ts";
import { validate } from "../../core/policy/validate.ts";
import type { CommandOptions, CommandResult, Commands } from "../../core/run/commands.ts";
import { leadsIntoSandbox } from "../../core/sandbox/served-ports.ts";
import { type Approvals, approvalsOf } from "./approvals.ts";
import { checkedIdentity, narrowSchema, refuseMisspeltOptions } from "./identity.ts";
import { signedTerminalConfirm, terminalConfirm } from "./terminal-confirm.ts";
import { type GuardTool, guardTool } from "./tool.ts";
import { decideTyped } from "./typed-call.ts";

export interface GuardOptions
  extends NarrowOptions,
    Pick<PipelineOptions, "cwd" | "env" | "confirmTimeout" | "onDenied" | "sandbox"> {
  /**
   * A file's path, or an object whose paths are relative to `cwd`. By default the nearest trusted `ambit.yaml`.
   * An edit to a named file holds from the next call, and for `check` within half a second. While the file has a
   * mistake, every call is refused.
   */
  readonly policy?: string | PolicyDocument;
  /** Answers a question about one operation. Without it, `ask` refuses. */
  readonly confirm?: Confirm;
  /** Where the calls that a framework pauses are kept. By default in the state folder. */
  readonly approvals?: ApprovalStore;
}

/**
 * In whose name a narrowed guard acts. By default, in that of the wider one.
 * An `agent` has its own earlier calls and freeze, so leave it out for a sub-agent that must count with its parent.
 */
export interface NarrowOptions extends Omit<Identity, "context"> {
  /** JSON that conditions know as `context`, such as the user and tenant. It goes on each record. */
  readonly context?: object | undefined;
}

/** What an agent gets in place of Node's own functions. Each refusal throws `AmbitDenied`. */
export interface Guard {
  /** Decides; does and records nothing. A path may start with `~`, as in a rule. */
  check(call: Call): Decision;
  /** Named and shaped like `node:fs/promises`, relative to `cwd`. */
  readonly fs: GuardedFs;
  /**
   * For `http` and `https`. It decides the name, its addresses and each redirect, and drops headers that look like
   * credentials once a redirect leaves the origin. A `Host` header, `dispatcher` and proxy settings are ignored.
   */
  readonly fetch: typeof fetch;
  /** The text to send in place of a variable that the policy's `secrets` gives hosts. `fetch` puts the value in. */
  standIn(name: string): string;
  spawn(program: string, args?: readonly string[], options?: CommandOptions): Promise<CommandResult>;
  shell(command: string, options?: CommandOptions): Promise<CommandResult>;
  /** Guards any function, given which of its arguments it reads, writes, deletes or contacts. */
  readonly tool: GuardTool;
  /** Lists and answers paused calls. */
  readonly approvals: Approvals;
  /** A guard for a task, sub-agent or tenant, which allows only what both this guard and `bounds` allow. */
  narrow(bounds: Bounds & NarrowOptions, options?: NarrowOptions): Guard;
  /** Ends the commands and connections of this guard and those narrowed from it. From then on they refuse every call. */
  close(): Promise<void>;
}

const PIPELINE = Symbol("pipeline");
const PAUSES = Symbol("pauses");

export async function createGuard(options: GuardOptions = {}): Promise<Guard> {
  refuseMisspeltOptions(options);
  const { agent, session, context } = options;
  const identity = checkedIdentity({ agent, session, context }, "createGuard");
  const confirm = options.confirm === terminalConfirm ? signedTerminalConfirm : options.confirm;
  const store = options.approvals === undefined ? undefined : checkedStore(options.approvals);
  const pipeline = await openPipeline({ ...options, ...identity, context: identity.context, confirm, follows: true });
  return assemble(pipeline, new Pauses(store ?? new FolderStore(pipeline.stateFolder)), async () => {
    await pipeline.close();
    // In a container, nothing outlives this process to deliver the last alert.
    await pipeline.alerts.drain();
  });
}

export function pipelineOf(guard: Guard): Pipeline {
  return (guard as Guard & { [PIPELINE]: Pipeline })[PIPELINE];
}

export function pausesOf(guard: Guard): Pauses {
  return (guard as Guard & { [PAUSES]: Pauses })[PAUSES];
}

function assemble(
  pipeline: Pipeline,
  pauses: Pauses,
  afterClose: () => unknown,
  register?: (guard: Guard) => void,
): Guard {
  const network = guardedFetch(pipeline, (addresses, port) => leadsIntoSandbox(pipeline.stateFolder, addresses, port));
  const children = new Set<Guard>();
  let loaded: Promise<Commands> | undefined;
  // A guard that never starts a command or a connection holds nothing, so its parent need not hold it.
  const inUse = (used: Guard = guard): void => {
    if (used !== guard) children.add(used);
    register?.(guard);
  };
  const commands = (): Promise<Commands> => {
    inUse();
    loaded ??= import("../../core/run/commands.ts").then(({ Commands }) => new Commands(pipeline));
    return loaded;
  };

  const guard: Guard = {
    check: (call) => decideTyped(pipeline, call),
    fs: guardedFs(pipeline),
    fetch(input, init) {
      inUse();
      return network.fetch(input, init);
    },
    standIn: network.standIn,
    spawn: async (program, args = [], options = {}) => (await commands()).spawn(program, args, options),
    shell: async (command, options = {}) => (await commands()).shell(command, options),
    tool: (definition, effects) => guardTool(pipeline, definition, effects),
    approvals: approvalsOf(pipeline, pauses),
    narrow(given, options) {
      const { agent, session, context, ...bounds } = validate(narrowSchema, given, "narrow");
      const identity = checkedIdentity({ agent, session, context, ...options }, "narrow");
      // Empty bounds allow nothing, unless the call is there to say who is acting.
      const isUnbounded =
        Object.keys(bounds).length === 0 && Object.values(identity).some((part) => part !== undefined);
      const narrowed = pipeline.narrow(isUnbounded ? undefined : bounds, identity);
      const child: Guard = assemble(narrowed, pauses, () => children.delete(child), inUse);
      return child;
    },
    async close() {
      await Promise.all([
        ...[...children].map((child) => child.close()),
        network.close(),
        loaded?.then((own) => own.close()),
      ]);
      pipeline.end();
      await afterClose();
    },
  };
  return Object.defineProperties(guard, { [PIPELINE]: { value: pipeline }, [PAUSES]: { value: pauses } });
}
