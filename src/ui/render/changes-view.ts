import { relative } from "node:path";
import { isWithin } from "../../core/model/paths.ts";
import { printable } from "../../core/model/text.ts";
import type { FileChange } from "../review/shapes.ts";
import { paint, type Style } from "./terminal.ts";

const DIFF_STYLES: Readonly<Record<string, Style>> = { "+": "green", "-": "red", "@": "cyan" };

export function shownPath(path: string, project: string): string {
  return printable(isWithin(path, project) ? relative(project, path) || "." : path);
}

/** A line for each change, and below it those that `diffOf` gives. */
export function* changeLines(
  changes: readonly FileChange[],
  project: string,
  diffOf: (change: FileChange, index: number) => Iterable<string> = () => [],
): Generator<string> {
  for (const [index, change] of changes.entries()) {
    const { kind, path, note } = change;
    yield `${paint("bold", kind)} ${shownPath(path, project)}${note ? ` (${printable(note)})` : ""}`;
    for (const line of diffOf(change, index))
      yield `  ${paint(DIFF_STYLES[line[0] ?? ""] ?? "dim", printable(line.replaceAll("\t", "    ")))}`;
  }
}
