import { useRef, useState } from "preact/hooks";
import { messageOf } from "../../../model/errors.ts";

export interface Action {
  readonly isBusy: boolean;
  readonly error: string | undefined;
  /** Does nothing while earlier work is under way, so a double press acts once. */
  run(work: () => Promise<unknown>): void;
}

export function useAction(): Action {
  const isRunning = useRef(false);
  const [state, setState] = useState<Omit<Action, "run">>({ isBusy: false, error: undefined });

  async function run(work: () => Promise<unknown>): Promise<void> {
    if (isRunning.current) return;
    isRunning.current = true;
    setState({ isBusy: true, error: undefined });
    const error = await work().then(() => undefined, messageOf);
    isRunning.current = false;
    setState({ isBusy: false, error });
  }

  return { ...state, run };
}
