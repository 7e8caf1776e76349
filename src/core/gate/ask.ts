import { messageOf } from "../model/errors.ts";
import { fieldsOf, nonEmptyText } from "../model/fields.ts";
import type { Asker, AskerReply, ConfirmRequest, Deferral } from "../model/question.ts";
import type { RecordDetails } from "../model/record.ts";

export type Answer = (
  | { readonly yes: true; readonly isForSession?: true }
  | { readonly yes: false; readonly why: string; readonly deferral?: Deferral }
) & { readonly signature?: Pick<RecordDetails, "approver" | "approverReason" | "approvals"> };

const no = (why: string): Answer => ({ yes: false, why });

function answerIn(reply: AskerReply): Answer {
  const { pending, refusal, answer = reply, by, reason, approvalId } = fieldsOf(reply);
  if (typeof pending === "string") return { yes: false, why: pending, deferral: reply as Deferral };
  if (typeof refusal === "string") return no(refusal);
  const signature = {
    approver: nonEmptyText(by),
    approverReason: nonEmptyText(reason),
    approvals: nonEmptyText(approvalId) && [approvalId],
  };
  if (answer === true) return { yes: true, signature };
  if (answer === "session") return { yes: true, isForSession: true, signature };
  return { ...no(nonEmptyText(reason) ? `The answer was no: ${reason}` : "The answer was no."), signature };
}

/** `option` is the one by which this application would reach a person. */
export function nobodyToAsk(option: string): string {
  return `There is nobody to ask. A person can change the policy, or give the application a \`${option}\` function.`;
}

/** Only `true` and "session" are a yes. No asker, a throw and a timeout are each a no. */
export async function askOnce(
  asker: Asker | undefined,
  question: Omit<ConfirmRequest, "signal">,
  timeout: number,
): Promise<Answer> {
  if (!asker) return no(nobodyToAsk("confirm"));
  const controller = new AbortController();
  let timer: NodeJS.Timeout | undefined;
  try {
    const given = asker({ ...question, signal: controller.signal });
    const late = (): Promise<"late"> =>
      new Promise((resolve) => {
        timer = setTimeout(resolve, Math.min(timeout, 2 ** 31 - 1), "late");
      });
    const answer = typeof given === "object" && given && "then" in given ? await Promise.race([given, late()]) : given;
    if (answer !== "late") return answerIn(answer);
    controller.abort();
    return no("Nobody answered in time. The same call asks again.");
  } catch (error) {
    return no(`Asking failed (${messageOf(error)}), which counts as a no.`);
  } finally {
    clearTimeout(timer);
  }
}
