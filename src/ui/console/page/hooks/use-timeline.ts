import { useEffect, useState } from "preact/hooks";
import { messageOf } from "../../../../core/model/errors.ts";
import type { Snapshot, TimelineQuery } from "../../protocol.ts";
import type { Session } from "../session.ts";

const RETRY_MS = 2000;

interface Live {
  readonly snapshot?: Snapshot;
  readonly error?: string;
}

/** Follows the audit trail. The last snapshot stays until the next, and for as long as `isPaused`. */
export function useTimeline(session: Session, query: TimelineQuery, isPaused: boolean): Live {
  const [live, setLive] = useState<Live>({});

  useEffect(() => {
    const stop = new AbortController();
    async function follow(): Promise<void> {
      while (!stop.signal.aborted) {
        try {
          for await (const snapshot of session.timeline(query, stop.signal)) setLive({ snapshot });
        } catch (error) {
          if (!stop.signal.aborted) setLive((last) => ({ ...last, error: messageOf(error) }));
        }
        await new Promise((resume) => setTimeout(resume, RETRY_MS));
      }
    }
    if (!isPaused) void follow();
    return () => stop.abort();
  }, [JSON.stringify(query), isPaused]);

  return live;
}
