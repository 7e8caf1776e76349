import { AmbitError, messageOf } from "../model/errors.ts";
import type { AuditRecord } from "../model/record.ts";
import type { AuditSettings } from "../policy/sections/audit.ts";
import { RecordEncoder } from "./encoder.ts";
import { logFolder } from "./layout.ts";
import { ReadCounts } from "./read-counts.ts";
import type { Retention } from "./retention.ts";
import { ChainWriter } from "./writer.ts";

/** The audit trail, for writing. Nothing is opened until the first record. */
export class AuditLog {
  readonly #stateFolder: string;
  readonly #reads: NonNullable<AuditSettings["reads"]>;
  readonly #writer: ChainWriter;
  readonly #encoder = new RecordEncoder();
  readonly #counts = new ReadCounts((record) => this.#write(record));

  constructor(stateFolder: string, settings: AuditSettings & Retention = {}) {
    this.#stateFolder = stateFolder;
    this.#reads = settings.reads ?? "summary";
    this.#writer = new ChainWriter(stateFolder, settings);
  }

  /** Throws if the record cannot be written, and then its call must not go ahead. */
  append(record: AuditRecord): void {
    const reads = this.#reads;
    const path = plainlyReadPath(record);
    if (path === undefined || reads === "full") this.#write(record);
    else if (reads === "summary") this.#counts.add(record, path);
    else if (Math.random() < reads.sample) this.#write({ ...record, details: { ...record.details, ...reads } });
  }

  close(): void {
    try {
      this.#counts.close();
    } finally {
      this.#writer.close();
    }
  }

  #write(record: AuditRecord): void {
    try {
      this.#writer.append(this.#encoder.encode(record));
    } catch (cause) {
      this.#counts.distrustLog();
      const remedy = "Nothing is allowed until it can be: free some space, or repair the folder.";
      const problem = `The audit trail in ${logFolder(this.#stateFolder)} cannot be written (${messageOf(cause)}).`;
      throw new AmbitError(`${problem} ${remedy}`, { cause });
    }
  }
}

/** The path of a call whose only effect was a read that a rule allowed. */
function plainlyReadPath({ op, target, result, details }: AuditRecord): string | undefined {
  if (op !== "read" || result !== "allowed" || details.outcome) return undefined;
  const [only = { op, target }, second] = details.effects ?? [];
  return only.op === "read" && !second && only.target.startsWith("/") ? only.target : undefined;
}
