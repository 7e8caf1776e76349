import { useContext, useRef, useState } from "preact/hooks";
import { messageOf } from "../../../../core/model/errors.ts";
import type { Connection } from "../connection.ts";
import { Server } from "./use-answer.ts";

export interface Action {
  readonly isBusy: boolean;
  readonly error: string | undefined;
  /** Does nothing while earlier work is under way. */
  run(work: (server: Connection) => Promise<unknown>): void;
}

/** `onEnded` loads again what is shown: work that succeeds changes it, and work that fails often found it changed. */
export function useAction(onEnded?: (hasFailed: boolean) => void): Action {
  const server = useContext(Server);
  const isRunning = useRef(false);
  const [state, setState] = useState<Omit<Action, "run">>({ isBusy: false, error: undefined });

  async function run(work: (server: Connection) => Promise<unknown>): Promise<void> {
    if (isRunning.current) return;
    isRunning.current = true;
    setState({ isBusy: true, error: undefined });
    const error = await work(server).then(() => undefined, messageOf);
    isRunning.current = false;
    setState({ isBusy: false, error });
    onEnded?.(error !== undefined);
  }

  return { ...state, run };
}
