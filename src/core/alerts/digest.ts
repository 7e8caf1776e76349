import type { AlertEvent } from "../policy/sections/alerts.ts";
import { newRecordId } from "../state/ids.ts";
import type { Notice } from "./notice.ts";

const EXAMPLES_PER_EVENT = 10;

/** Any number of notices as one message of bounded size. */
export interface Digest {
  readonly id: string;
  readonly count: number;
  readonly counts: Readonly<Partial<Record<AlertEvent, number>>>;
  /** The first few of each kind, so that a storm of refusals cannot hide the freeze that ends it. */
  readonly events: readonly Notice[];
}

export function digestOf(notices: readonly Notice[], earlier?: Digest): Digest | undefined {
  if (notices.length === 0) return earlier;
  const counts = { ...earlier?.counts };
  const events = [...(earlier?.events ?? [])];
  for (const notice of notices) {
    const seen = counts[notice.event] ?? 0;
    counts[notice.event] = seen + 1;
    if (seen < EXAMPLES_PER_EVENT) events.push(notice);
  }
  return { id: earlier?.id ?? newRecordId(), count: (earlier?.count ?? 0) + notices.length, counts, events };
}
