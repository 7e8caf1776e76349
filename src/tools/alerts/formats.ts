import type { Notice } from "../../core/alerts/notice.ts";
import type { Webhook } from "../../core/alerts/outbox.ts";
import { printable, shorten } from "../../core/model/text.ts";
import { type AlertMessage, linesOf } from "./message.ts";

/** A chat service's form of a message. In each, an agent's text cannot mention anyone, or be markup or a link. */
interface Chat {
  bodyOf(lines: readonly string[]): object;
  fits(json: string): boolean;
}

const SHORT_LINE = 300;
const DISCORD_SUPPRESS_EMBEDS = 1 << 2;
const DISCORD_HOST = /(^|\.)discord(app)?\.com$/;

const CHATS: Readonly<Record<Exclude<Webhook["format"], "json" | undefined>, Chat>> = {
  slack: {
    bodyOf(lines) {
      const text = lines.join("\n").replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
      return { text, mrkdwn: false, unfurl_links: false, unfurl_media: false };
    },
    fits: (json) => json.length <= 40_000,
  },
  discord: {
    // Discord has no plain text, but shows a code block as it is. Only a run of backticks can end one.
    bodyOf: (lines) => ({
      content: ["```", ...lines.map((line) => line.replace(/(?<=`)`/g, "\\u0060")), "```"].join("\n"),
      allowed_mentions: { parse: [] },
      flags: DISCORD_SUPPRESS_EMBEDS,
    }),
    fits: (json) => JSON.parse(json).content.length <= 2000,
  },
  teams: {
    // Unlike a TextBlock, a TextRun has no Markdown. It does expand {{DATE(…)}} and {{TIME(…)}}.
    bodyOf(lines) {
      const body = lines.map((line) => ({
        type: "RichTextBlock",
        inlines: [{ type: "TextRun", text: line.replace(/(?<=\{)\{(?=DATE|TIME)/g, "\\u007b") }],
      }));
      const content = { type: "AdaptiveCard", version: "1.2", body, msteams: { width: "Full" } };
      return { type: "message", attachments: [{ contentType: "application/vnd.microsoft.card.adaptive", content }] };
    },
    // The limit is about 28 KB, and Teams counts some messages in UTF-16.
    fits: (json) => Math.max(Buffer.byteLength(json), 2 * json.length) <= 26_000,
  },
};

/** Where a webhook's message goes, and in which form. */
export function requestFor(hook: Webhook, message: AlertMessage): { url: URL; body: string } {
  const url = new URL(hook.webhook);
  const format = formatOf(hook, url);
  if (format === "discord") {
    url.pathname = url.pathname.replace(/\/slack\/?$/, "");
    // Otherwise Discord reports success for a message that it does not save.
    url.searchParams.set("wait", "true");
  }
  return { url, body: format === "json" ? JSON.stringify(message) : fitted(CHATS[format], message) };
}

function formatOf({ format }: Webhook, { hostname }: URL): NonNullable<Webhook["format"]> {
  // Discord's imitation of Slack has Discord's own limit, markup and mentions.
  if (DISCORD_HOST.test(hostname)) return format === "json" ? format : "discord";
  return (
    format ?? (hostname === "hooks.slack.com" ? "slack" : hostname.endsWith(".webhook.office.com") ? "teams" : "json")
  );
}

/** Shortens long lines, then leaves events out. The first of each kind goes last, so a storm cannot hide a freeze. */
function fitted({ bodyOf, fits }: Chat, message: AlertMessage): string {
  const jsonOf = (events: readonly Notice[]): string =>
    JSON.stringify(bodyOf(linesOf(message.host, { ...message, events })));
  const whole = jsonOf(message.events);
  if (fits(whole)) return whole;
  const events = message.events.map((event) => ({ ...event, text: printable(shorten(event.text, SHORT_LINE)) }));
  while (events.length > 0 && !fits(jsonOf(events))) {
    const repeat = events.findLastIndex(({ event }, at) => events.findIndex((other) => other.event === event) < at);
    events.splice(repeat, 1);
  }
  return jsonOf(events);
}
