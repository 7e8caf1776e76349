import { endSessionAnswers } from "../approvals/session-answers.ts";
import { Stops } from "../approvals/stops.ts";
import { loadPolicy } from "../config/policy-loader.ts";
import { unlessThrown } from "../model/errors.ts";
import type { Fields } from "../model/fields.ts";
import type { Asker } from "../model/question.ts";
import { type Environment, stateFolder } from "../os/places.ts";
import { realFolder } from "../os/resolve.ts";
import type { Bounds, PolicyDocument } from "../policy/document.ts";
import { Policy } from "../policy/policy.ts";
import { type Freshness, type Mask, maskFor } from "../secrets/mask.ts";
import { newRecordId } from "../state/ids.ts";
import { UndoStore } from "../undo/store.ts";
import type { Context } from "./context.ts";
import { FollowingContext, fixedContext, type LiveContext } from "./live-context.ts";
import { type OnDenied, Recorder } from "./recorder.ts";
import { sessionState, startFolder } from "./session.ts";

/** In whose name calls are made. */
export interface Identity {
  /** The name in the audit trail. */
  readonly agent?: string | undefined;
  /** A named session keeps its first folder's policy, its calls and the files that it made, across processes. */
  readonly session?: string | undefined;
  /** What conditions know as `context`, such as the user and tenant. It goes on each record. */
  readonly context?: Fields | undefined;
}

/** All that it takes to open a pipeline with the same bounds in another process. Plain data. */
export interface Origin extends Identity {
  /** A file's path, or an object whose paths are relative to `cwd`. By default the nearest trusted `ambit.yaml`. */
  readonly policy?: string | PolicyDocument;
  readonly cwd?: string;
  readonly parents?: readonly string[];
  /** The named sessions of the guards that it was narrowed from. */
  readonly parentSessions?: readonly string[] | undefined;
  readonly narrowings?: readonly Bounds[];
}

export interface PipelineOptions extends Omit<Origin, "policy"> {
  readonly policy?: Origin["policy"] | Policy;
  /** Gives `HOME`, `AMBIT_HOME` and `PATH`. By default the process's own. */
  readonly env?: Environment;
  readonly confirm?: Asker;
  /** Milliseconds until an unanswered question is a no. Five minutes by default. */
  readonly confirmTimeout?: number;
  /** Called after each refusal. */
  readonly onDenied?: OnDenied;
  /** `false` runs commands unconfined, so those that cannot be read are asked about. */
  readonly sandbox?: boolean;
  /** The process decides one call and ends. */
  readonly oneCall?: boolean;
  /** The policy is read again whenever its files change. */
  readonly follows?: boolean;
}

export interface Opened {
  readonly live: LiveContext;
  readonly origin: Origin;
  /** Releases the stores. They open again if they are used. */
  release(): Promise<void>;
}

export async function openContext(options: PipelineOptions, isClosed: () => boolean): Promise<Opened> {
  const { policy: given, env = process.env, agent = "agent", session, context, parents = [], oneCall } = options;
  const cwd = realFolder(options.cwd ?? ".");
  const state = stateFolder(env);
  const start = session !== undefined && given === undefined ? startFolder(state, session, cwd) : cwd;
  const load = (policy: Origin["policy"]): Promise<Policy> => loadPolicy({ policy, cwd: start, env, oneCall });
  const lasting = {
    ...sessionState(session ?? newRecordId(), session === undefined ? undefined : state),
    cwd,
    agent,
    parents,
    appContext: context,
    env,
    stateFolder: state,
    sandbox: options.sandbox,
    confirm: options.confirm,
    confirmTimeout: options.confirmTimeout ?? 5 * 60_000,
    isClosed,
  };

  const stores: { close(): unknown }[] = [];
  const under = (policy: Policy): Context => {
    const sources = { policy, env, oneCall };
    const mask = (freshness: Freshness): Mask => maskFor(sources, freshness);
    const recorder = new Recorder(state, policy, env, options.onDenied, mask);
    let undo: UndoStore | undefined;
    stores.push({ close: () => undo?.close() }, recorder);
    return {
      ...lasting,
      policy,
      recorder,
      stops: new Stops(state, policy.project),
      mask,
      undo: () => (undo ??= new UndoStore(state, policy)),
    };
  };
  const first = under(given instanceof Policy ? given : await load(given));
  const reload = async (): Promise<Context> => {
    const policy = await load(first.policy.named);
    await live.current.recorder.close();
    return under(policy);
  };
  const live: LiveContext = options.follows ? new FollowingContext(first, reload) : fixedContext(first);

  return {
    live,
    origin: { policy: first.policy.named, cwd, agent, session, context, parents },
    async release() {
      // A named session goes on in other processes.
      if (session === undefined && !oneCall)
        unlessThrown(() => endSessionAnswers(state, { agent, session: first.session, project: first.policy.project }));
      await Promise.all(stores.map((store) => store.close()));
    },
  };
}
