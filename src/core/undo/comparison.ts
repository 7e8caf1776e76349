import { unlessThrown } from "../model/errors.ts";
import { chunksOf, reachableEntry, readLink } from "../os/entries.ts";
import { onDisk } from "../os/file-name.ts";
import { type Stamp, stampOf, type Version } from "./kept.ts";
import type { Objects } from "./objects.ts";

/** An entry on one side of a change. */
export interface Side extends Omit<Stamp, "modified"> {
  /** A file's content or a link's text, in pieces that each last until the next is taken. It throws if that is gone. */
  chunks(): Iterable<Buffer>;
}

/** An entry before and after a change. Its content is read only when it is shown. */
export interface Comparison {
  readonly path: string;
  readonly before?: Side | undefined;
  readonly after?: Side | undefined;
  /** What a reader must know beyond the two sides. */
  readonly remark?: string | undefined;
  /** Somebody else has changed the entry too. */
  readonly isConflict?: boolean | undefined;
  /** `after` is what is there now, and holds somebody else's edits. */
  readonly isMixed?: boolean | undefined;
  /** No diff may show its content. */
  readonly isSecret?: boolean | undefined;
  /** It is git's own bookkeeping. */
  readonly isRoutine?: boolean | undefined;
  /** It does not change, but git would run it from now on. */
  readonly isTurnedOn?: boolean | undefined;
}

export function keptSide(version: Pick<Version, keyof Stamp | "content" | "link">, objects: Objects): Side {
  const { kind, mode, size } = version;
  return { kind, mode, size, chunks: () => objects.chunksOf(version) };
}

export function presentSide(path: string): Side | undefined {
  const stats = reachableEntry(path);
  if (!stats) return undefined;
  const chunks = (): Iterable<Buffer> =>
    stats.isFile() ? chunksOf(path, stats.size) : stats.isSymbolicLink() ? [Buffer.from(onDisk(readLink(path)))] : [];
  return { ...stampOf(stats), chunks };
}

/** Whether `found` has none of the lines that a change adds, and all of those that it removes. */
export function showsNoneOf(before: Side | undefined, after: Side, found: Side): boolean {
  const [old, made, now] = [before, after, found].map(contentOf);
  if (!old || !made || !now || made.equals(now)) return false;
  const linesOf = (bytes: Buffer): Set<string> =>
    new Set([
      "",
      ...bytes
        .toString("latin1")
        .split("\n")
        .map((line) => line.trim()),
    ]);
  const [oldLines, madeLines, lines] = [linesOf(old), linesOf(made), linesOf(now)];
  const added = [...madeLines].filter((line) => !oldLines.has(line));
  const removed = [...oldLines].filter((line) => !madeLines.has(line));
  return (
    added.length + removed.length > 0 &&
    !added.some((line) => lines.has(line)) &&
    removed.every((line) => lines.has(line))
  );
}

/** `undefined` if the content has expired or cannot be read. An absent side is empty. */
export function contentOf(side: Side | undefined): Buffer | undefined {
  return unlessThrown(() => Buffer.concat(Array.from(side?.chunks() ?? [], (chunk) => Buffer.from(chunk))));
}
