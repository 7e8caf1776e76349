import { hostname } from "node:os";
import type { Digest } from "../../core/alerts/digest.ts";
import { plural } from "../../core/model/text.ts";

/** What a webhook or a command is sent. */
export interface AlertMessage extends Digest {
  readonly version: 1;
  readonly host: string;
  /** A headline, then a line for each of `events`. */
  readonly text: string;
}

export function messageFor(digest: Digest): AlertMessage {
  const host = hostname();
  return { version: 1, host, text: linesOf(host, digest).join("\n"), ...digest };
}

export function linesOf(host: string, { count, counts, events }: Digest): string[] {
  const totals = Object.entries(counts).map(([event, total]) => `${total} ${event}`);
  const unlisted = count - events.length;
  return [
    `Ambit on ${host}: ${totals.join(", ")}`,
    ...events.map((event) => event.text),
    ...(unlisted > 0 ? [`and ${plural(unlisted, "other")}: see ambit log`] : []),
  ];
}
