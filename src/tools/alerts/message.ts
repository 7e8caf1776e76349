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
  const totals = Object.entries(digest.counts).map(([event, count]) => `${count} ${event}`);
  const unlisted = digest.count - digest.events.length;
  const lines = [
    `Ambit on ${host}: ${totals.join(", ")}`,
    ...digest.events.map((event) => event.text),
    ...(unlisted > 0 ? [`and ${plural(unlisted, "other")}: see ambit log`] : []),
  ];
  return { version: 1, host, text: lines.join("\n"), ...digest };
}

/** Slack's form. An agent's text cannot mention a channel, pose as a link, or have Slack fetch a URL. */
export function slackMessage({ text }: AlertMessage): object {
  const escaped = text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
  return { text: escaped, mrkdwn: false, unfurl_links: false, unfurl_media: false };
}
