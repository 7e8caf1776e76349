import { useEffect, useState } from "preact/hooks";

export interface Loaded<Value> {
  readonly value?: Value;
  readonly error?: Error;
  reload(): void;
}

/** Loads once, and with `everyMs` again and again. The last value stays through a failure. */
export function useLoaded<Value>(load: () => Promise<Value>, everyMs?: number): Loaded<Value> {
  const [state, setState] = useState<Omit<Loaded<Value>, "reload">>({});
  const [round, setRound] = useState(0);

  useEffect(() => {
    let isCurrent = true;
    let timer: number | undefined;
    async function refresh(): Promise<void> {
      const next = await load().then(
        (value) => ({ value, error: undefined }),
        (error: Error) => ({ error }),
      );
      if (!isCurrent) return;
      setState((last) => ({ ...last, ...next }));
      if (everyMs) timer = window.setTimeout(refresh, everyMs);
    }
    void refresh();
    return () => {
      isCurrent = false;
      clearTimeout(timer);
    };
  }, [round]);

  return { ...state, reload: () => setRound((last) => last + 1) };
}
