import { isWithin } from "../../../core/model/paths.ts";

const DAY = new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric" });
const CLOCKS = {
  short: new Intl.DateTimeFormat(undefined, { timeStyle: "short", hourCycle: "h23" }),
  medium: new Intl.DateTimeFormat(undefined, { timeStyle: "medium", hourCycle: "h23" }),
};

export function momentOf(time: number): string {
  return Number.isNaN(time) ? "no time" : `${DAY.format(time)}, ${CLOCKS.short.format(time)}`;
}

/** Today's times go without their day, and with seconds. */
export function briefMomentOf(time: number): string {
  return new Date(time).toDateString() === new Date().toDateString() ? CLOCKS.medium.format(time) : momentOf(time);
}

/** A path inside the project without the project's folder. Anything else stays whole. */
export function inProject(target: string, project: string | undefined): string {
  return project && project !== "/" && target !== project && isWithin(target, project)
    ? target.slice(project.length + 1)
    : target;
}
