import { isWithin } from "../../../core/model/paths.ts";
import { printable } from "../../../core/model/text.ts";

const DAY = new Intl.DateTimeFormat(undefined, { year: "numeric", month: "short", day: "numeric" });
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

/** Such as "Jan 3, 2027, 14:02 to 15:10". */
export function spanOf(start: number, end: number): string {
  const [from, to] = [momentOf(start), momentOf(end)];
  if (from === to) return from;
  return `${from} to ${DAY.format(start) === DAY.format(end) ? CLOCKS.short.format(end) : to}`;
}

/** A line that names paths, with those in the project shortened. */
export function briefly(line: string, project: string | undefined): string {
  return project && project !== "/" ? line.replaceAll(` ${project}/`, " ") : line;
}

export function projectName(project: string): string {
  return printable(project.slice(project.lastIndexOf("/") + 1) || project);
}

export function counted(count: number, noun: string): string {
  return `${count.toLocaleString()} ${noun}${count === 1 ? "" : "s"}`;
}
