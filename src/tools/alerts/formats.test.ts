import { expect, test } from "vitest";
import { digestOf } from "../../core/alerts/digest.ts";
import { requestFor } from "./formats.ts";
import { messageFor } from "./message.ts";

const MARKUP = "@everyone <@1> <at>Ann</at> ```` **bold** [here](https://a.invalid) {{DATE(2027-01-01T00:00:00Z)}}";
const notice = (event, text) => ({ event, time: "2027-01-01T00:00:00Z", text });
const messageOf = (...notices) => messageFor(digestOf(notices));
const sent = (webhook, format, message = messageOf(notice("denied", MARKUP))) => {
  const { url, body } = requestFor({ webhook, format }, message);
  return { url: url.href, body, json: JSON.parse(body) };
};

test.each([
  ["https://hooks.slack.com/services/1", undefined, "mrkdwn"],
  ["https://discord.com/api/webhooks/1/t", undefined, "content"],
  ["https://discordapp.com/api/webhooks/1/t/slack", "slack", "content"],
  ["https://firm.webhook.office.com/webhookb2/1", undefined, "attachments"],
  ["https://flow.invalid/", "teams", "attachments"],
  ["https://notdiscord.com/", undefined, "events"],
])("the body for %s with the format %s has %s", (webhook, format, key) => {
  expect(sent(webhook, format).json).toHaveProperty(key);
});

test("Discord gets one code block that an agent cannot end, and that mentions nobody", () => {
  const { url, json } = sent("https://discord.com/api/webhooks/1/t/slack?thread_id=2");
  expect(url).toBe("https://discord.com/api/webhooks/1/t?thread_id=2&wait=true");
  expect(json).toMatchObject({ allowed_mentions: { parse: [] }, flags: 4 });
  expect(json.content.split("```")).toEqual(["", expect.stringContaining("@everyone <@1>"), ""]);
});

test("Teams gets only runs of plain text", () => {
  const { body, json } = sent("https://flow.invalid/", "teams");
  const [{ contentType, content }] = json.attachments;
  expect([json.type, contentType]).toEqual(["message", "application/vnd.microsoft.card.adaptive"]);
  const text = expect.stringContaining("**bold** [here](https://a.invalid)");
  expect(content.body[1]).toEqual({ type: "RichTextBlock", inlines: [{ type: "TextRun", text }] });
  expect(body).not.toMatch(/"TextBlock"|entities|\{\{DATE/);
});

test.each([
  ["discord", ({ json }) => json.content.length, 2000],
  ["teams", ({ body }) => Buffer.byteLength(body), 28_000],
  ["slack", ({ json }) => json.text.length, 40_000],
])("a storm fits into a message for %s, and does not hide the freeze", (format, sizeOf, limit) => {
  const storm = ["denied", "pending", "confirmed"].flatMap((event) => Array(12).fill(notice(event, "<😀".repeat(700))));
  const request = sent("https://chat.invalid/", format, messageOf(...storm, notice("frozen", "bot is frozen")));
  expect(sizeOf(request)).toBeLessThanOrEqual(limit);
  expect(request.body).toMatch(/12 denied.*😀.*bot is frozen.*others: see ambit log/);
  expect(request.body).not.toMatch(/[^\\]\\ud83d/);
});
