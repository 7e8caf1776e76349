import { CLASSES, type Result } from "./judge.ts";

const LINES_SHOWN = 8;
const WIDTH_SHOWN = 300;
const TITLES: Record<Result["class"], string> = {
  same: "same",
  question: "question",
  refused: "refused",
  different: "different, with an ambit: line",
  silent: "silently different",
  "fails unguarded": "fails unguarded, not counted",
};

export interface Summary {
  /** The commands that succeed unguarded. */
  readonly counted: number;
  readonly classes: Record<string, number>;
  readonly sameWithNote: number;
  readonly uncomparedFiles: number;
  /** Guarded over unguarded time, of the commands that were the same. */
  readonly timeRatio: { readonly total: number; readonly median: number } | undefined;
}

export function summarise(results: readonly Result[]): Summary {
  const having = (name: Result["class"]) => results.filter((result) => result.class === name);
  const times = having("same").map(({ milliseconds }) => milliseconds);
  const total = (side: "guarded" | "unguarded") => times.reduce((sum, each) => sum + each[side], 0);
  const ratios = times.map(({ guarded, unguarded }) => guarded / Math.max(unguarded, 1)).sort((a, b) => a - b);
  const median = ratios[ratios.length >> 1];
  return {
    counted: results.length - having("fails unguarded").length,
    classes: Object.fromEntries(CLASSES.map((name) => [name, having(name).length])),
    sameWithNote: having("same").filter(({ notes }) => notes.length > 0).length,
    uncomparedFiles: having("same").flatMap(({ uncompared }) => uncompared).length,
    timeRatio: median === undefined ? undefined : { total: total("guarded") / total("unguarded"), median },
  };
}

export function summaryText({ counted, classes, sameWithNote, uncomparedFiles, timeRatio }: Summary): string {
  const row = (count: number | undefined, title: string) => `${String(count).padStart(6)}  ${title}`;
  const share = counted === 0 ? "" : ` (${(Math.floor((1000 * (classes.same ?? 0)) / counted) / 10).toFixed(1)}%)`;
  return [
    `${classes.same} of ${counted} commands are the same with no question${share}.`,
    ...CLASSES.map((name) => row(classes[name], TITLES[name])),
    row(sameWithNote, "of the same got an ambit: line"),
    row(uncomparedFiles, "files vary unguarded too, and their content was not compared"),
    ...(timeRatio
      ? [`Time: ${timeRatio.total.toFixed(2)}× in all, ${timeRatio.median.toFixed(2)}× at the median.`]
      : []),
  ].join("\n");
}

/** Every command but those that were the same without a word. */
export function findingsText(name: string, results: readonly Result[]): string {
  return results
    .filter((result) => result.class !== "same" || result.notes.length > 0)
    .map(({ command, class: kind, notes, differences }) => {
      const more = differences.length - LINES_SHOWN;
      const lines = [...notes, ...differences.slice(0, LINES_SHOWN), ...(more > 0 ? [`and ${more} more`] : [])];
      const details = lines.flatMap((line) => line.split("\n")).map((line) => `    ${line.slice(0, WIDTH_SHOWN)}\n`);
      return `${name}: ${command}\n  ${TITLES[kind]}\n${details.join("")}\n`;
    })
    .join("");
}
