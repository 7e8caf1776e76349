import { closeSync, fstatSync, openSync } from "node:fs";
import { codeOf, unlessThrown, unreadableFormat } from "../model/errors.ts";
import type { AuditRecord } from "../model/record.ts";
import { AUDIT_LOG } from "../state/layout.ts";
import type { Link } from "./chain.ts";
import { type CompiledFilter, compileFilter, type RecordFilter } from "./filter.ts";
import { logFile, logFiles } from "./layout.ts";
import { type Block, blocksBackward, blocksForward, linesOf, readBytes } from "./lines.ts";

const POLL_MS = 150;
const MARK_LENGTH = 40;

export interface StoredRecord extends AuditRecord, Link {
  readonly version: number;
}

/** A position between two records. Plain data, so it can be stored. */
export interface Cursor {
  readonly file: number;
  readonly offset: number;
  /** The bytes just before the position, which show that the file is still the same one. */
  readonly mark: string;
}

export interface Batch {
  readonly records: readonly StoredRecord[];
  /** Where to go on reading. `undefined` is the start of the log. */
  readonly cursor: Cursor | undefined;
  /** Lines that were passed over because they are not records. */
  readonly damaged: number;
}

export interface ReadOptions {
  readonly after?: Cursor | undefined;
  /** Waits for new records until this is aborted. */
  readonly follow?: AbortSignal | undefined;
}

/** The matching records, oldest first, a few hundred at a time. Memory does not grow with the log. */
export async function* readBatches(
  stateFolder: string,
  filter: RecordFilter | CompiledFilter = {},
  { after, follow }: ReadOptions = {},
): AsyncGenerator<Batch> {
  const compiled = compileFilter(filter);
  let cursor = after;
  do {
    // The cursor's file may have expired, or the log restarted. Either way, every record there now is unread.
    const from = cursor && stillHolds(stateFolder, cursor) ? cursor : undefined;
    for (const file of logFiles(stateFolder).filter((each) => each >= (from?.file ?? 0))) {
      for (const batch of batchesIn(stateFolder, file, compiled, file === from?.file ? from.offset : 0)) {
        cursor = batch.cursor;
        yield batch;
        await new Promise(setImmediate);
        if (follow?.aborted) return;
      }
    }
    if (follow) await new Promise((resume) => setTimeout(resume, POLL_MS));
  } while (follow && !follow.aborted);
}

/** The matching records of one of the log's files, oldest first, from an offset on. */
export function* batchesIn(stateFolder: string, file: number, filter: CompiledFilter, start = 0): Generator<Batch> {
  for (const block of inFile(stateFolder, file, (descriptor, size) => blocksForward(descriptor, start, size)))
    yield { ...parseBlock(block, filter), cursor: cursorAfter(file, block) };
}

/** The matching records, from the end of the log to its start. Within a batch, the oldest comes first. */
export function* batchesBackward(stateFolder: string, filter: RecordFilter | CompiledFilter): Generator<Batch> {
  const compiled = compileFilter(filter);
  for (const file of logFiles(stateFolder).reverse()) yield* batchesBackwardIn(stateFolder, file, compiled);
}

export function* batchesBackwardIn(stateFolder: string, file: number, filter: CompiledFilter): Generator<Batch> {
  for (const block of inFile(stateFolder, file, blocksBackward))
    if (block.bytes.length > 0) yield { ...parseBlock(block, filter), cursor: cursorAfter(file, block) };
}

/** The last `count` matching records, oldest first. Reads from the end, and only as far back as needed. */
export function latestBatch(stateFolder: string, filter: RecordFilter, count: number): Batch {
  const groups: (readonly StoredRecord[])[] = [];
  let cursor: Cursor | undefined;
  let [wanted, damaged] = [count, 0];
  for (const batch of batchesBackward(stateFolder, filter)) {
    const records = batch.records.slice(Math.max(0, batch.records.length - wanted));
    groups.push(records);
    cursor ??= batch.cursor;
    wanted -= records.length;
    damaged += batch.damaged;
    if (wanted <= 0) break;
  }
  return { records: groups.reverse().flat(), cursor, damaged };
}

export function latestRecords(stateFolder: string, filter: RecordFilter, count: number): readonly StoredRecord[] {
  return latestBatch(stateFolder, filter, count).records;
}

/** Reads one of the log's files. One that retention has just removed holds nothing. */
export function* inFile<T>(
  stateFolder: string,
  file: number,
  read: (descriptor: number, size: number) => Iterable<T>,
): Generator<T> {
  let descriptor: number;
  try {
    descriptor = openSync(logFile(stateFolder, file), "r");
  } catch (error) {
    if (codeOf(error) === "ENOENT") return;
    throw error;
  }
  try {
    yield* read(descriptor, fstatSync(descriptor).size);
  } finally {
    closeSync(descriptor);
  }
}

function cursorAfter(file: number, { bytes, start }: Block): Cursor {
  return { file, offset: start + bytes.length, mark: bytes.subarray(-MARK_LENGTH).toString("latin1") };
}

export function stillHolds(stateFolder: string, { file, offset, mark }: Cursor): boolean {
  const [bytes] = inFile(stateFolder, file, (descriptor) => [readBytes(descriptor, offset - mark.length, mark.length)]);
  return bytes?.toString("latin1") === mark;
}

function parseBlock(block: Block, filter: CompiledFilter): Omit<Batch, "cursor"> {
  const records: StoredRecord[] = [];
  let damaged = 0;
  for (const { bytes } of filter.mayPass(block.bytes) ? linesOf(block) : []) {
    if (!filter.mayPass(bytes)) continue;
    const record = parseRecord(bytes.toString());
    if (!record) damaged++;
    else if (filter.passes(record)) records.push(record);
  }
  return { records, damaged };
}

function parseRecord(line: string): StoredRecord | undefined {
  const record: Partial<StoredRecord> | null | undefined = unlessThrown(() => JSON.parse(line));
  const version = record?.version;
  if (typeof version === "number" && version > AUDIT_LOG.version)
    throw unreadableFormat("A record", version, AUDIT_LOG.version);
  return record && isWhole(record) ? record : undefined;
}

/** Whether each field that readers rely on has its type. */
function isWhole(record: Partial<StoredRecord>): record is StoredRecord {
  const { id, time, agent, session, result, details } = record;
  if (!(details instanceof Object)) return false;
  const { project = "", cwd = "", reason = "", count = 1, effects = [], narrowings = [] } = details;
  return (
    areTexts(id, time, agent, session, result, project, cwd, reason) &&
    typeof count === "number" &&
    Array.isArray(narrowings) &&
    Array.isArray(effects) &&
    [record, ...effects].every((each) => areTexts(each?.op, each?.target, each?.rule, each?.verdict))
  );
}

function areTexts(...fields: unknown[]): boolean {
  return fields.every((field) => typeof field === "string");
}
