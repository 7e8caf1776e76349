import { fieldsOf } from "../../core/model/fields.ts";
import { compose, type Message, type Request, stringOf, withText } from "./message.ts";
import { refusalText } from "./refusal.ts";
import type { ServerLink } from "./server-link.ts";
import { hasEnded, type Judgement, Task, taskIn } from "./task.ts";

export const TASK_NOTICES = ["notifications/tasks/status", "notifications/tasks"];

/** A server's answer, and what Ambit adds to it. */
export interface Outcome {
  readonly answer: Message | undefined;
  readonly note?: string | undefined;
}

/** Sends the call's request, and resolves when its work has ended. */
export type Exchange = (link: ServerLink) => Promise<Message | undefined>;

/** Keeps a call open while it runs as a task, and routes all that is said about tasks. */
export class Tasks {
  readonly #main: ServerLink;
  readonly #tasks = new Map<string, Task>();
  readonly #unanswered = new Set<Promise<unknown>>();

  constructor(main: ServerLink) {
    this.#main = main;
  }

  /** The answer to a call that `carryOut` exchanges and judges. That of a running task comes before the judgement. */
  run(request: Request, carryOut: (exchange: Exchange) => Promise<Outcome>): Promise<Message | undefined> {
    return new Promise((answerEarly, refuse) => {
      const outcome = carryOut(async (link) => {
        const sent = link.exchange(request);
        this.#unanswered.add(sent);
        const answer = await sent;
        this.#unanswered.delete(sent);
        const state = taskIn(answer);
        if (!state) return answer;
        const task = new Task(state, request, link, judged);
        this.#tasks.set(task.id, task);
        if (!hasEnded(state)) answerEarly(answer);
        await task.follow(link !== this.#main);
        return answer;
      });
      const judged: Promise<Judgement> = outcome.then(
        ({ note }) => ({ note }),
        (error) => ({ refusal: refusalText(error) }),
      );
      outcome.then(({ answer, note }) => answerEarly(answer && note ? withText(answer, note) : answer), refuse);
    });
  }

  /** Answers a `tasks/…` request of the client. */
  async answer(request: Request): Promise<Message | undefined> {
    const task = this.#tasks.get(stringOf(request.params?.taskId));
    if (task) return task.answer(request);
    const answer = await this.#main.exchange(request);
    const listed = answer?.result?.tasks;
    if (!Array.isArray(listed)) return answer;
    const shown = listed.map((state) => this.#tasks.get(stringOf(fieldsOf(state).taskId))?.shown(state) ?? state);
    return compose({ id: request.id, result: { ...answer?.result, tasks: await Promise.all(shown) } });
  }

  /** One of `TASK_NOTICES`, as the client may see it. It can arrive before the answer that creates its task. */
  async shown(notice: Message): Promise<Message> {
    const id = stringOf(notice.params?.taskId);
    const unanswered = new Set(this.#unanswered);
    while (!this.#tasks.has(id) && unanswered.size > 0) {
      await Promise.race(unanswered);
      for (const sent of unanswered) if (!this.#unanswered.has(sent)) unanswered.delete(sent);
    }
    return this.#tasks.get(id)?.shownIn(notice, "params") ?? notice;
  }
}
