const UNITS = { day: 86_400_000, hour: 3_600_000, minute: 60_000 } as const;

/** Such as "5 minutes ago" or "in 2 days". */
export function fromNow(time: number): string {
  const gap = time - Date.now();
  const unit = (["day", "hour", "minute"] as const).find((each) => Math.abs(gap) >= UNITS[each]);
  if (!unit) return gap > 1000 ? "within a minute" : "just now";
  return new Intl.RelativeTimeFormat("en").format(Math.round(gap / UNITS[unit]), unit);
}
