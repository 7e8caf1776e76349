import * as v from "valibot";
import { addressWith } from "../../model/address.ts";

const ALERT_EVENTS = ["denied", "confirmed", "pending", "frozen", "verify-failed"] as const;
export type AlertEvent = (typeof ALERT_EVENTS)[number];

const ACTIONS = ["webhook", "command", "syslog", "freeze", "desktop"] as const;
const COUNT_REMEDY = "Give a whole number from 1 to 1000.";

const described = <Schema extends v.GenericSchema>(schema: Schema, text: string) =>
  v.optional(v.pipe(schema, v.description<v.InferOutput<Schema>, string>(text)));

const address = (protocols: readonly string[], remedy: string) =>
  v.pipe(
    v.string(),
    v.check((text) => addressWith(protocols, text) !== undefined, remedy),
  );

const alert = v.strictObject({
  on: described(v.array(v.picklist(ALERT_EVENTS)), "By default denied, frozen and verify-failed."),
  webhook: described(
    address(["http:", "https:"], "Give a URL that starts with https:// or http://."),
    "A URL that is sent a signed POST.",
  ),
  format: described(
    v.picklist(["json", "slack", "discord", "teams"]),
    "By default the one that the host is known for, or else json.",
  ),
  secretFile: described(
    v.pipe(v.string(), v.regex(/^~?\//, "Give a path that starts with / or ~/.")),
    "A file that holds the webhook's signing secret.",
  ),
  command: described(
    v.pipe(v.array(v.string()), v.minLength(1, "Give a program and its arguments.")),
    "A program and its arguments. It reads the message, as JSON, from standard input.",
  ),
  syslog: described(
    address(["udp:", "tcp:", "tls:"], "Write it as udp://, tcp:// or tls://host:port."),
    "A syslog server.",
  ),
  desktop: described(v.boolean(), "Whether a waiting request is shown on the desktop, as it is by default."),
  freeze: described(
    v.strictObject({
      after: v.pipe(v.number(), v.integer(COUNT_REMEDY), v.minValue(1, COUNT_REMEDY), v.maxValue(1000, COUNT_REMEDY)),
      seconds: v.optional(v.pipe(v.number(), v.minValue(1, "Give at least 1."))),
    }),
    "Refuses all calls of an agent that was refused this often within so many seconds (by default 60).",
  ),
});

export const alertsSection = v.array(
  v.pipe(
    alert,
    v.check(
      (entry) => ACTIONS.some((action) => action in entry),
      "An alert needs webhook, command, syslog, freeze or desktop.",
    ),
  ),
);

export type AlertSettings = v.InferOutput<typeof alertsSection>;
