import { isWithin } from "../../model/paths.ts";

const UNITS = { day: 86_400_000, hour: 3_600_000, minute: 60_000 } as const;

/** Such as "5 minutes ago" or "in 2 days". */
export function fromNow(time: number): string {
  const gap = time - Date.now();
  const unit = (["day", "hour", "minute"] as const).find((each) => Math.abs(gap) >= UNITS[each]);
  if (!unit) return gap > 1000 ? "within a minute" : "just now";
  return new Intl.RelativeTimeFormat("en").format(Math.round(gap / UNITS[unit]), unit);
}

export function dayOf(time: number | string): string {
  return new Date(time).toLocaleDateString(undefined, { month: "short", day: "numeric" });
}

export function clockOf(time: number | string, timeStyle: "short" | "medium" = "short"): string {
  return new Date(time).toLocaleTimeString(undefined, { timeStyle, hourCycle: "h23" });
}

export function momentOf(time: number | string): string {
  return `${dayOf(time)}, ${clockOf(time)}`;
}

/** A path inside the project without the project's folder. Anything else stays whole. */
export function inProject(target: string, project: string | undefined): string {
  return project && project !== "/" && target !== project && isWithin(target, project)
    ? target.slice(project.length + 1)
    : target;
}
