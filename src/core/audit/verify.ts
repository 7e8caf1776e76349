import { existsSync, statSync } from "node:fs";
import { join } from "node:path";
import { pathsIn } from "../os/entries.ts";
import { AUDIT_HEAD, AUDIT_KEY } from "../state/layout.ts";
import { CHAIN_START, Chain, claimedSeq, type Link } from "./chain.ts";
import { type Head, HeadFile } from "./head.ts";
import { logFile, logFiles, logFolder } from "./layout.ts";
import { blocksForward, linesOf, readBytes } from "./lines.ts";
import { inFile } from "./read.ts";
import { readRotations } from "./retention.ts";

export interface LogPosition {
  readonly file: string;
  readonly line?: number;
}

export interface Alteration extends LogPosition {
  readonly kind: "changed" | "removed" | "inserted" | "reordered" | "cut-off" | "missing-file" | "restarted";
  /** The number of the first record that is not as it was written. */
  readonly record?: number;
  readonly message: string;
}

export interface LogReport {
  /** How many records are proved to be as they were written. */
  readonly records: number;
  /** How many records before those have been removed by `audit.keepDays`. */
  readonly expired: number;
  /** A partial last line left by a crash. Its call never ran, so it is not tampering. */
  readonly torn?: LogPosition;
  readonly alteration?: Alteration;
}

/** The log at one instant. Writers may go on meanwhile. */
interface Snapshot {
  readonly head: Head | undefined;
  readonly start: Link & { readonly file: number };
  readonly files: readonly { readonly file: number; readonly size: number }[];
  readonly strays: readonly string[];
}

interface LogLine extends Required<LogPosition> {
  readonly bytes: Buffer;
  readonly isTorn: boolean;
}

/** Checks every record against the chain, and names the first that is not as it was written. */
export function verifyLog(stateFolder: string, onProgress?: (records: number) => void): LogReport {
  const { head, start, files, strays } = snapshot(stateFolder);
  let link: Link = start;
  const report = (found: Partial<LogReport>): LogReport => ({
    records: link.seq - start.seq,
    expired: start.seq,
    ...found,
  });
  const missing = (file: string, what: string): LogReport =>
    report({ alteration: { kind: "missing-file", file, message: `${what} is missing.` } });

  const [key, headFile] = [join(stateFolder, AUDIT_KEY.path), join(stateFolder, AUDIT_HEAD.path)];
  const isUnused = files.length + strays.length === 0 && !head && (existsSync(headFile) || !existsSync(key));
  if (isUnused) return report({});
  if (!existsSync(key)) return missing(key, "The key");

  const chain = new Chain(stateFolder);
  const gap = firstGap(start.file, files, head);
  const lines = linesIn(stateFolder, gap === undefined ? files : files.filter(({ file }) => file < gap));
  let torn: LogPosition | undefined;
  let foreign: LogPosition | undefined;
  let next: LogPosition = { file: logFile(stateFolder, start.file + 1), line: 1 };
  for (const line of lines) {
    next = { file: line.file, line: line.line };
    if (line.isTorn) {
      torn = next;
      break;
    }
    const following = chain.follow(link, line.bytes);
    if (!following) return report({ alteration: diagnose(chain, link, head, line, lines) });
    link = following;
    if (link.seq === head?.seq && link.mac !== head.mac) foreign = next;
    next = { file: line.file, line: line.line + 1 };
    if (link.seq % 50_000 === 0) onProgress?.(link.seq - start.seq);
  }

  const record = link.seq + 1;
  if (gap !== undefined) return missing(logFile(stateFolder, gap), `The file that begins with record ${record}`);
  if (!head) return missing(headFile, "The head, which says where the log ends,");
  if (link.seq < head.seq) {
    const message = `The end was cut off: ${span(record, head.seq)} missing.`;
    return report({ alteration: { kind: "cut-off", ...next, record, message } });
  }
  if (foreign) {
    const message = `Record ${head.seq} is from another copy of this log, and so may those before it be.`;
    return report({ records: 0, alteration: { kind: "changed", ...foreign, record: head.seq, message } });
  }
  const [stray] = strays;
  if (stray)
    return report({ alteration: { kind: "inserted", file: stray, message: "This file is no part of the log." } });
  return report(torn ? { torn } : {});
}

function snapshot(stateFolder: string): Snapshot {
  const headFile = existsSync(join(stateFolder, AUDIT_HEAD.path)) ? new HeadFile(stateFolder) : undefined;
  try {
    headFile?.take();
    const start = readRotations(stateFolder).expired;
    const numbers = logFiles(stateFolder).filter((file) => file > start.file);
    const paths = new Set(numbers.map((file) => logFile(stateFolder, file)));
    return {
      head: headFile?.read(),
      start,
      files: numbers.map((file) => ({ file, size: statSync(logFile(stateFolder, file)).size })),
      strays: pathsIn(logFolder(stateFolder), ".jsonl").filter((path) => !paths.has(path)),
    };
  } finally {
    headFile?.close();
  }
}

/** The first missing log file. The head may name a file that has not been created yet. */
function firstGap(expired: number, files: Snapshot["files"], head: Head | undefined): number | undefined {
  const present = new Set(files.map(({ file }) => file));
  const last = head ? head.file - (head.size === 0 ? 1 : 0) : 0;
  for (let file = expired + 1; file <= last; file++) if (!present.has(file)) return file;
  return undefined;
}

function* linesIn(stateFolder: string, files: Snapshot["files"]): Generator<LogLine> {
  for (const each of files) {
    const file = logFile(stateFolder, each.file);
    yield* inFile(stateFolder, each.file, function* (descriptor) {
      let [line, offset] = [0, 0];
      for (const block of blocksForward(descriptor, 0, each.size)) {
        for (const { bytes } of linesOf(block)) yield { file, line: ++line, bytes, isTorn: false };
        offset = block.start + block.bytes.length;
      }
      const bytes = readBytes(descriptor, offset, each.size - offset);
      if (bytes.length > 0) yield { file, line: ++line, bytes, isTorn: each === files.at(-1) };
    });
  }
}

/** Works out how the log was altered at `wrong`, from whether and where the expected record turns up. */
function diagnose(
  chain: Chain,
  link: Link,
  head: Head | undefined,
  wrong: LogLine,
  rest: Iterable<LogLine>,
): Alteration {
  const record = link.seq + 1;
  const at = (kind: Alteration["kind"], message: string): Alteration => {
    return { kind, file: wrong.file, line: wrong.line, record, message };
  };
  if (wrong.line === 1 && link.seq > 0 && chain.follow(CHAIN_START, wrong.bytes)) {
    return at("restarted", `The chain starts again here: its head was lost, so records after ${link.seq} may be too.`);
  }
  const claimed = claimedSeq(wrong.bytes) ?? record;
  let [isFoundLater, isCopy] = [false, false];
  let nextClaim: number | undefined;
  for (const { bytes } of rest) {
    const seq = claimedSeq(bytes);
    nextClaim ??= seq;
    isCopy ||= seq === claimed;
    isFoundLater ||= seq === record && chain.follow(link, bytes) !== undefined;
  }
  const last = head?.seq ?? Number.POSITIVE_INFINITY;
  const isLaterRecord = claimed > record && claimed <= last && !isCopy;
  if (isFoundLater && isLaterRecord) {
    return at("reordered", `Records were reordered: ${claimed} stands where ${record} belongs.`);
  }
  if (isFoundLater || record > last) return at("inserted", `This line was inserted after record ${link.seq}.`);
  if (isLaterRecord && nextClaim !== record + 1)
    return at("removed", `Lines were removed: ${span(record, claimed - 1)} missing.`);
  return at("changed", `Record ${record} was changed.`);
}

function span(first: number, last: number): string {
  return first === last ? `record ${first} is` : `records ${first} to ${last} are`;
}
