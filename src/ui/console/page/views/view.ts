import type { Overview } from "../../protocol.ts";
import type { Params } from "../address.ts";

/** What every view is given. */
export interface ViewProps {
  readonly params: Params;
  readonly overview: Overview;
  /** Loads the overview now, after a change to it. */
  readonly refresh: () => void;
}
