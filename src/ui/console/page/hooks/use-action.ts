import { useRef, useState } from "preact/hooks";
import { messageOf, WouldOverwrite } from "../../../../core/model/errors.ts";

export interface Action {
  readonly isBusy: boolean;
  readonly error: string | undefined;
  /** The error is one that overwriting would get past. */
  readonly canForce?: boolean;
  /** Does nothing while earlier work is under way, so a double press acts once. */
  run(work: () => Promise<unknown>): void;
}

/** `onFailed` loads again what is shown, since a failure often means that it is out of date. */
export function useAction(onFailed?: () => void): Action {
  const isRunning = useRef(false);
  const [state, setState] = useState<Omit<Action, "run">>({ isBusy: false, error: undefined });

  async function run(work: () => Promise<unknown>): Promise<void> {
    if (isRunning.current) return;
    isRunning.current = true;
    setState({ isBusy: true, error: undefined });
    const failure = await work().then(
      () => undefined,
      (error) => ({ error: messageOf(error), canForce: error instanceof WouldOverwrite }),
    );
    isRunning.current = false;
    setState({ isBusy: false, error: undefined, ...failure });
    if (failure) onFailed?.();
  }

  return { ...state, run };
}
