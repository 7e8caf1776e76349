import type { Overview } from "../../protocol.ts";
import type { Session } from "../session.ts";

/** What every view is given. */
export interface ViewProps {
  readonly session: Session;
  readonly overview: Overview;
  /** Loads the overview now, after a change to it. */
  readonly refresh: () => void;
}
