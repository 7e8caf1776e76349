import { rmSync } from "node:fs";
import { join } from "node:path";
import { digestOf } from "../os/entries.ts";
import { storedIn, writeStored } from "../state/json-file.ts";
import { SESSION_ANSWERS } from "../state/layout.ts";
import type { NarrowRule, RememberedRule } from "./remembered.ts";

/** A host does not say when a conversation is over, so no answer outlasts a working day. */
const LIFETIME_MS = 12 * 60 * 60_000;

export interface AgentSession {
  readonly agent: string;
  readonly session: string;
  readonly project: string;
}

/** A yes for the rest of one session. Its `match` is a literal target, and a path covers all below it. */
export interface SessionAnswer extends RememberedRule, AgentSession {}

const folderOf = (stateFolder: string): string => join(stateFolder, SESSION_ANSWERS.path);
const fileOf = (stateFolder: string, id: string): string => join(folderOf(stateFolder), `${id}.json`);

/** The answers of one session, or of all, oldest first. Listing also removes expired ones. */
export function sessionAnswers(stateFolder: string, of?: AgentSession): SessionAnswer[] {
  return storedIn<SessionAnswer>(folderOf(stateFolder), SESSION_ANSWERS.version)
    .filter(({ id, time, agent, session, project }) => {
      if (Date.now() - time > LIFETIME_MS) return void rmSync(fileOf(stateFolder, id), { force: true });
      return !of || (agent === of.agent && session === of.session && project === of.project);
    })
    .sort((a, b) => a.time - b.time);
}

export function keepForSession(stateFolder: string, of: AgentSession, { op, match }: NarrowRule): SessionAnswer {
  const { agent, session, project } = of;
  const id = digestOf([JSON.stringify([agent, session, project, op, match])]).slice(0, 10);
  const answer = { id, op, match, agent, session, project, time: Date.now() };
  writeStored(fileOf(stateFolder, id), SESSION_ANSWERS.version, answer);
  return answer;
}

/** Ends the answers of one session, or of all. */
export function endSessionAnswers(stateFolder: string, of?: AgentSession): void {
  for (const { id } of sessionAnswers(stateFolder, of)) rmSync(fileOf(stateFolder, id), { force: true });
}

/** Gives the answer that was removed, if there was one. */
export function revokeSessionAnswer(stateFolder: string, id: string): SessionAnswer | undefined {
  const answer = sessionAnswers(stateFolder).find((each) => each.id === id);
  if (answer) rmSync(fileOf(stateFolder, answer.id), { force: true });
  return answer;
}
