import * as v from "valibot";

const ALERT_EVENTS = ["denied", "confirmed", "pending", "frozen", "verify-failed"] as const;
export type AlertEvent = (typeof ALERT_EVENTS)[number];

const ACTIONS = ["webhook", "command", "syslog", "freeze"] as const;

const described = <Schema extends v.GenericSchema>(schema: Schema, text: string) =>
  v.optional(v.pipe(schema, v.description<v.InferOutput<Schema>, string>(text)));

const alert = v.strictObject({
  on: described(v.array(v.picklist(ALERT_EVENTS)), "By default denied, frozen and verify-failed."),
  webhook: described(
    v.pipe(v.string(), v.url(), v.regex(/^[hH][tT][tT][pP][sS]?:/, "A webhook starts with https:// or http://.")),
    "A URL that is sent a signed POST.",
  ),
  format: described(v.picklist(["json", "slack"]), "By default slack for hooks.slack.com, and json elsewhere."),
  secretFile: described(
    v.pipe(v.string(), v.regex(/^~?\//, "Give a path that starts with / or ~/.")),
    "A file that holds the webhook's signing secret.",
  ),
  command: described(
    v.pipe(v.array(v.string()), v.minLength(1, "Give a program and its arguments.")),
    "A program and its arguments. It reads the message, as JSON, from standard input.",
  ),
  syslog: described(
    v.pipe(v.string(), v.regex(/^(udp|tcp|tls):\/\/[^\s/]+$/, "Write it as udp://, tcp:// or tls://host:port.")),
    "A syslog server.",
  ),
  freeze: described(
    v.strictObject({
      after: v.pipe(v.number(), v.integer(), v.minValue(1), v.maxValue(1000)),
      seconds: v.optional(v.pipe(v.number(), v.minValue(1))),
    }),
    "Refuses all calls of an agent that was refused this often within so many seconds (by default 60).",
  ),
});

export const alertsSection = v.array(
  v.pipe(
    alert,
    v.check((entry) => ACTIONS.some((action) => action in entry), "An alert needs webhook, command, syslog or freeze."),
  ),
);

export type AlertSettings = v.InferOutput<typeof alertsSection>;
