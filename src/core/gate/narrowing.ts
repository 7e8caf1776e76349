import type { Bounds } from "../policy/document.ts";
import type { Context, SessionState } from "./context.ts";
import type { Identity, Origin } from "./open-context.ts";
import { sessionState } from "./session.ts";

export interface Narrowed {
  readonly origin: Origin;
  /** Makes the narrower context from the wider one, under whichever policy that has. */
  derive(wider: Context): Context;
}

/**
 * Narrowing keeps the session, so it resets no count. Another agent, such as a tenant, has a session of its own
 * within it, and gets the same one each time.
 */
export function narrowed(from: Origin, context: Context, bounds: Bounds | undefined, identity: Identity): Narrowed {
  const { agent = context.agent } = identity;
  const isOther = agent !== context.agent;
  const state = sessionFor(context, identity.session, isOther ? agent : undefined, from.session !== undefined);
  const isNamed = identity.session !== undefined || from.session !== undefined;
  const own = {
    agent,
    parents: isOther ? [...context.parents, context.agent] : context.parents,
    narrowings: bounds ? [...(from.narrowings ?? []), bounds] : from.narrowings,
  };
  const appContext = identity.context ? { ...context.appContext, ...identity.context } : context.appContext;
  const hasLeft = from.session !== undefined && from.session !== state.session;
  const parentSessions = hasLeft ? [...(from.parentSessions ?? []), context.session] : from.parentSessions;
  return {
    origin: { ...from, ...own, parentSessions, context: appContext, session: isNamed ? state.session : undefined },
    derive: (wider) => ({
      ...wider,
      ...state,
      ...own,
      appContext,
      policy: bounds ? wider.policy.narrow({ document: bounds, label: "narrowed", folder: wider.cwd }) : wider.policy,
    }),
  };
}

/** The agents between a guard and the widest one. They tell apart two tenants' sub-agents of the same name. */
export function tenantsAbove({ parents = [] }: Origin): readonly string[] {
  return parents.slice(1);
}

function sessionFor(
  context: Context,
  named: string | undefined,
  agent: string | undefined,
  isStored: boolean,
): SessionState {
  const { session, created, calls, tenants, stateFolder } = context;
  if (named !== undefined && named !== session) return sessionState(named, stateFolder);
  if (named !== undefined || agent === undefined) return { session, created, calls, tenants };
  const own = `${session}/${agent}`;
  if (isStored) return sessionState(own, stateFolder);
  const state = tenants.get(agent) ?? sessionState(own, undefined);
  tenants.set(agent, state);
  return state;
}
