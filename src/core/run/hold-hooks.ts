import { dirname, relative, resolve } from "node:path";
import type { Pipeline } from "../gate/pipeline.ts";
import { usualHookFolderOf } from "../git/hooks.ts";
import { callOf, effectsOf, optionsFor } from "../held/approve.ts";
import { digestOfHooks } from "../held/hook-setup.ts";
import { draftVersion, HELD_FOR_MS, type HeldChange, hasRoomFor, heldCalls, storeHeld } from "../held/store.ts";
import { AmbitDenied } from "../model/errors.ts";
import { printable, some } from "../model/text.ts";
import { digestOf } from "../os/entries.ts";
import { realPathOrItself } from "../os/resolve.ts";
import type { Deferred } from "../supervisor/protocol.ts";
import type { SettledCall } from "./settle.ts";

const CHANGES_HOOK = "It changes a git hook, which runs outside the sandbox when you use git.";

/** Holds a command's set-up of git hooks for a person, while its other changes stand. Gives the note for the agent. */
export async function holdHookSetup(setup: readonly Deferred[], call: SettledCall): Promise<string> {
  const { pipeline, callId, summary } = call;
  const { stateFolder, agent, session, cwd, origin } = pipeline;
  const { project } = pipeline.policy;
  const changes = setup.map(changeOf);
  const names = setup.map(({ path, hooksPath }) =>
    hooksPath === undefined ? relative(project, path) : `core.hooksPath${hooksPath && ` = ${hooksPath}`}`,
  );
  const lead = `Git's hooks are as they were. This part of the command waits for a person: ${printable(some(names))}.`;
  const bytes = changes.reduce((sum, { version }) => sum + (version?.size ?? 0), 0);
  if (!hasRoomFor(stateFolder, bytes))
    return `${lead} Run it again after the user has settled what \`ambit approvals\` lists.`;

  // Each install repeats the set-up, which then waits only once.
  const id = digestOf([JSON.stringify([project, setup, changes.map(({ hooksPath }) => hooksPath)])]).slice(0, 12);
  const [question, options, time] = [
    callOf(project, effectsOf(changes)),
    optionsFor({ ...call, id, grants: [] }),
    Date.now(),
  ];
  const { effects, reason } = pipeline.check(question, options);
  const waiting = { id, time, expires: time + HELD_FOR_MS, agent, session, project, cwd, effects, reason };
  storeHeld(stateFolder, { ...waiting, callId, summary, grants: [], origin, changes });
  const pending = `Hooks run outside the sandbox, so ask the user to run \`ambit approve ${id}\`, which applies it.`;
  await pipeline.admit(question, { ...options, ask: () => ({ pending, approvalId: id }) }).catch((error) => {
    if (!(error instanceof AmbitDenied)) throw error;
  });
  return `${lead} ${pending}`;
}

/** The note for a command that would have run the project's hooks, had their set-up not been held. */
export function skippedHooks({ stateFolder, policy }: Pipeline): string[] {
  const isSetup = ({ hooksPath, effect }: HeldChange): boolean =>
    hooksPath !== undefined || (effect?.op === "unknown" && effect.why === CHANGES_HOOK);
  const held = heldCalls(stateFolder).findLast(
    ({ project, changes }) => project === policy.project && changes.some(isSetup),
  );
  return held
    ? [`Git ran without the new hooks, whose set-up still waits. Ask the user to run \`ambit approve ${held.id}\`.`]
    : [];
}

function changeOf({ path, content, mode, found, hooksPath: value }: Deferred): HeldChange {
  const version = content === undefined ? undefined : draftVersion(path, content, mode);
  const asking = (why: string): HeldChange => ({
    path,
    version,
    expected: found,
    effect: { op: "unknown", target: path, why, alwaysAsk: true },
  });
  if (value === undefined) return asking(CHANGES_HOOK);
  const named = value ? realPathOrItself(resolve(dirname(dirname(path)), value)) : undefined;
  // Husky's own hooks run the scripts in the folder above them.
  const folder = named && (usualHookFolderOf(named) ?? named);
  const why = value
    ? `It sets core.hooksPath to ${value}. The hooks there then run outside the sandbox when you use git.`
    : "It removes core.hooksPath, which turns the hooks there off.";
  return { ...asking(why), hooksPath: { value, folder, digest: digestOfHooks(folder) } };
}
