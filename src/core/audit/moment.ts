import { UsageError } from "../model/errors.ts";

const UNIT_SECONDS: Readonly<Record<string, number>> = { s: 1, m: 60, h: 3600, d: 86_400, w: 604_800 };
const AGE = /^(\d{1,6})([smhdw])$/;
const INSTANT = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d(?::\d\d(?:\.\d+)?)?)(Z|[+-]\d\d:?\d\d)?)?$/i;

/** Reads an age (`90m`, `7d`) or an ISO 8601 date or time. Without a zone it is in UTC, as the log's times are. */
export function parseMoment(text: string, now = Date.now()): Date {
  const [, amount, unit = ""] = AGE.exec(text) ?? [];
  if (amount) return new Date(now - Number(amount) * (UNIT_SECONDS[unit] ?? 0) * 1000);
  const [, day = "", time = "00:00", zone = "Z"] = INSTANT.exec(text) ?? [];
  const moment = new Date(`${day}T${time}${zone.toUpperCase()}`);
  // `Date` would take 30 February for a day in March.
  if (!Number.isNaN(moment.getTime()) && new Date(day).toISOString().startsWith(day)) return moment;
  throw new UsageError(
    `"${text}" is not a time. Use an age such as 30m, 2h or 7d, or a date such as 2026-07-01T14:00.`,
  );
}
