import { basename } from "node:path";
import { redact } from "../../core/audit/redact.ts";
import { plural, printable, shorten } from "../../core/model/text.ts";
import type { Waiting } from "../review/review.ts";

const [MOST_NAMED, LONGEST_NAME, LONGEST_TARGET] = [3, 40, 120];
const ENTITIES: Readonly<Record<string, string>> = { "&": "&amp;", "<": "&lt;", ">": "&gt;", "\\": "\\\\" };
const APPLE_SCRIPT = ["on run argv", "display notification (item 2 of argv) with title (item 1 of argv)", "end run"];

export interface Notification {
  /** It holds none of an agent's text. */
  readonly title: string;
  readonly body: string;
}

/** Names the first of the requests that are new, and counts all that wait. */
export function notificationOf(fresh: readonly Waiting[], waiting: number): Notification {
  const brief = (text: string, length: number): string => printable(shorten(redact(text), length));
  const lines = fresh.slice(0, MOST_NAMED).map(({ kind, agent, project, op, target }) => {
    const what = `${kind === "stage" ? "held changes of" : op} ${brief(target, LONGEST_TARGET)}`;
    return `${brief(agent, LONGEST_NAME)} in ${brief(basename(project), LONGEST_NAME)}: ${what}`;
  });
  return {
    title: `Ambit: ${plural(waiting, "request waits", "requests wait")} for you`,
    body: [...lines, "Answer with: ambit approvals"].join("\n"),
  };
}

/** The arguments for `osascript` or `notify-send`. The text is never part of a script, an option or markup. */
export function argumentsFor(program: string, { title, body }: Notification): string[] {
  if (basename(program) === "osascript") return [...APPLE_SCRIPT.flatMap((line) => ["-e", line]), title, body];
  // The program reads backslash escapes in the body, and the desktop reads markup.
  return ["--app-name=Ambit", "--", title, body.replace(/[&<>\\]/g, (character) => ENTITIES[character] ?? "")];
}
