import type { Fields } from "../../../core/model/fields.ts";
import type { Asker, ConfirmRequest } from "../../../core/model/question.ts";
import { answerOf, type CallRef, type PausedCalls } from "../paused-calls.ts";
import { refusalText } from "../tool-calls.ts";

export type Permission = { behavior: "allow"; updatedInput?: Fields } | { behavior: "deny"; message: string };
export type CanUseTool = (tool: string, input: Fields, context: Context) => Promise<Permission | null>;
type Context = { toolUseID: string; signal?: AbortSignal };

/** The question ends with its process, which a crash does not tell the store. */
const LIFE_MS = 24 * 60 * 60_000;

export const NO_ANSWER: Permission = { behavior: "deny", message: "Nobody answered." };

/**
 * Puts Ambit's question to `canUseTool`, and lists it for `ambit approve` meanwhile. The first answer counts.
 * After a yes, `ask` passes the call as it was shown. A no is on record.
 */
export async function askBothWays(
  paused: PausedCalls,
  ref: CallRef,
  question: ConfirmRequest,
  askPerson: CanUseTool,
  [tool, input, context]: Parameters<CanUseTool>,
): Promise<{ permission: Permission; ask?: Asker | undefined }> {
  const pause = await paused.open(ref, question, LIFE_MS);
  const settled = new AbortController();
  const signal = AbortSignal.any([settled.signal, ...(context.signal ? [context.signal] : [])]);
  const inApplication = (async () => askPerson(tool, input, { ...context, signal }))();
  const elsewhere = paused.answerTo(pause, signal).then(
    // A stored no is found again below, and overrules this.
    (answer): Promise<Permission | null> | Permission => (answer ? { behavior: "allow" } : inApplication),
    () => (signal.aborted ? null : inApplication),
  );
  try {
    const given = await Promise.race([inApplication, elsewhere]).finally(() => settled.abort());
    const { by: _by, reason: _reason, ...permission } = (given ?? NO_ANSWER) as Permission & Fields;
    const isAllowed = permission.behavior === "allow";
    return await paused.resume(ref, question.call, answerOf(isAllowed, given)).then(
      ({ ask }) => ({ permission: permission as Permission, ask }),
      (error) => ({
        permission: isAllowed ? { behavior: "deny", message: refusalText(error) } : (permission as Permission),
      }),
    );
  } catch (error) {
    await paused.withdraw(ref);
    throw error;
  }
}
