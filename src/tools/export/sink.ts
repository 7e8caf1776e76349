import type { StoredRecord } from "../../core/audit/read.ts";

/** Somewhere that records are exported to. */
export interface Sink {
  /** The destination. Each has its own cursor. */
  readonly address: URL;
  /** Resolves only once the destination has taken them all. */
  send(records: readonly StoredRecord[]): Promise<void>;
}

export function severityOf({ result, details }: StoredRecord): "warning" | "notice" | "info" {
  if (result === "allowed" || details.outcome) return "info";
  return result === "denied" && !details.pending ? "warning" : "notice";
}
