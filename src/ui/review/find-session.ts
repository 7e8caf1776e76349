import { AmbitError, UsageError } from "../../core/model/errors.ts";
import { isWithin } from "../../core/model/paths.ts";
import { PERSON } from "../../core/model/record.ts";
import { printable, some } from "../../core/model/text.ts";
import { type Environment, stateFolder } from "../../core/os/places.ts";
import { belongsTo, history } from "../../core/undo/history.ts";
import { SessionIndex } from "./session-index.ts";
import type { SessionName } from "./shapes.ts";

const SEE_LIST = { hint: "See: ambit changes --list" };

/** The session that was the last to change a file in the project around `folder`. */
export function latestSession(env: Environment, folder: string): SessionName {
  for (const { call } of history(stateFolder(env))) {
    const isAgents = call.agent !== PERSON && !call.unfinished;
    if (isAgents && belongsTo(call, folder)) return { session: call.session, project: call.project };
  }
  throw new AmbitError("No session has changed a file in this project, as far as undo still keeps them.", SEE_LIST);
}

/** The session of that name in the project around `folder`, or else the only one of that name. */
export async function sessionNamed(env: Environment, session: string, folder: string): Promise<SessionName> {
  const projects = new Set<string>();
  for (const { call } of history(stateFolder(env))) {
    if (call.session !== session) continue;
    if (isWithin(folder, call.project)) return { session, project: call.project };
    projects.add(call.project);
  }
  // It may be on record without having changed a file.
  const index = new SessionIndex(stateFolder(env));
  await index.catchUp();
  for (const tally of index.tallies()) if (tally.session === session) projects.add(tally.project);
  const [project, other] = projects;
  const here = [...projects].find((each) => isWithin(folder, each));
  if (project === undefined) throw new AmbitError(`No session is called "${printable(session)}".`, SEE_LIST);
  if (here === undefined && other !== undefined)
    throw new UsageError(`${some([...projects])} each have a session of that name. Run this in one of them.`);
  return { session, project: here ?? project };
}
