import { useContext, useEffect, useState } from "preact/hooks";
import { messageOf } from "../../../../core/model/errors.ts";
import type { ActivityQuery, ActivitySnapshot } from "../../../review/shapes.ts";
import { Server } from "./use-answer.ts";

const RETRY_MS = 2000;

interface Live {
  readonly snapshot?: ActivitySnapshot;
  readonly error?: string;
}

/** Follows the audit trail. The last snapshot stays until the next. */
export function useTimeline(query: ActivityQuery): Live {
  const server = useContext(Server);
  const [live, setLive] = useState<Live>({});

  useEffect(() => {
    const stop = new AbortController();
    async function follow(): Promise<void> {
      while (!stop.signal.aborted) {
        try {
          for await (const snapshot of server.timeline(query, stop.signal)) {
            if (!stop.signal.aborted) setLive({ snapshot });
          }
        } catch (error) {
          if (!stop.signal.aborted) setLive((last) => ({ ...last, error: messageOf(error) }));
        }
        await new Promise((resume) => setTimeout(resume, RETRY_MS));
      }
    }
    void follow();
    return () => stop.abort();
  }, [JSON.stringify(query)]);

  return live;
}
