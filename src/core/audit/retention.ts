import { rmSync } from "node:fs";
import { join } from "node:path";
import { readStored, writeStored } from "../state/json-file.ts";
import { AUDIT_ROTATIONS } from "../state/layout.ts";
import { CHAIN_START, type Link } from "./chain.ts";
import { logFile, logFiles } from "./layout.ts";
import { blocksForward, linesOf } from "./lines.ts";
import { inFile } from "./read.ts";

export const DAY_MS = 86_400_000;

export interface Retention {
  readonly keepDays?: number | undefined;
  /** The project that set `keepDays`, if one did. It cannot expire the records of another. */
  readonly owner?: string;
}

/** A file that takes no more records, and the last link in it. */
interface ClosedFile extends Link {
  readonly file: number;
  readonly closed: number;
}

interface Rotations {
  /** The newest file that retention has removed. The chain is checked from its last link. */
  readonly expired: ClosedFile;
  readonly kept: readonly ClosedFile[];
}

export function readRotations(stateFolder: string): Rotations {
  const none = { expired: { ...CHAIN_START, file: 0, closed: 0 }, kept: [] };
  return readStored<Rotations>(join(stateFolder, AUDIT_ROTATIONS.path), AUDIT_ROTATIONS.version) ?? none;
}

/** Notes that a file is closed, and removes those closed more than `keepDays` ago. The caller holds the log's lock. */
export function closeFile(
  stateFolder: string,
  { file, seq, mac }: Link & { file: number },
  retention: Retention,
): void {
  const { keepDays = Infinity, owner } = retention;
  const before = readRotations(stateFolder);
  const closed = Date.now();
  const files = [...before.kept.filter((each) => each.file !== file), { file, seq, mac, closed }];
  const firstKept = files.findIndex(
    (each) =>
      closed - each.closed <= keepDays * DAY_MS || (owner !== undefined && !holdsOnly(owner, stateFolder, each.file)),
  );
  const expired = files[firstKept - 1] ?? before.expired;
  // Written before the removal, so that a crash leaves an extra file and never a gap.
  writeStored(join(stateFolder, AUDIT_ROTATIONS.path), AUDIT_ROTATIONS.version, {
    expired,
    kept: files.slice(firstKept),
  });
  for (const old of logFiles(stateFolder)) if (old <= expired.file) rmSync(logFile(stateFolder, old), { force: true });
}

function holdsOnly(project: string, stateFolder: string, file: number): boolean {
  const mark = Buffer.from(`"details":{"project":${JSON.stringify(project)}`);
  for (const block of inFile(stateFolder, file, (descriptor, size) => blocksForward(descriptor, 0, size))) {
    if (!linesOf(block).every(({ bytes }) => bytes.includes(mark))) return false;
  }
  return true;
}
