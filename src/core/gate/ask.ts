import { messageOf } from "../model/errors.ts";
import type { Asker, ConfirmRequest, Deferral } from "../model/question.ts";

export type Answer =
  | { readonly yes: true; readonly isForSession?: true }
  | { readonly yes: false; readonly why: string; readonly deferral?: Deferral };

const no = (why: string): Answer => ({ yes: false, why });

/** Only `true` and "session" are a yes. No asker, a throw and a timeout are each a no. */
export async function askOnce(
  asker: Asker | undefined,
  question: Omit<ConfirmRequest, "signal">,
  timeout: number,
): Promise<Answer> {
  if (!asker) return no("There is nobody to ask.");
  const controller = new AbortController();
  let timer: NodeJS.Timeout | undefined;
  try {
    const given = asker({ ...question, signal: controller.signal });
    const late = (): Promise<"late"> =>
      new Promise((resolve) => {
        timer = setTimeout(resolve, Math.min(timeout, 2 ** 31 - 1), "late");
      });
    const answer = typeof given === "object" && given && "then" in given ? await Promise.race([given, late()]) : given;
    if (answer === true) return { yes: true };
    if (answer === "session") return { yes: true, isForSession: true };
    if (answer === "late") {
      controller.abort();
      return no("Nobody answered in time.");
    }
    return answer && typeof answer.pending === "string"
      ? { yes: false, why: answer.pending, deferral: answer }
      : no("The answer was no.");
  } catch (error) {
    return no(`Asking failed (${messageOf(error)}), which counts as a no.`);
  } finally {
    clearTimeout(timer);
  }
}
