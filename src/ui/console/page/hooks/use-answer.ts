import { createContext } from "preact";
import { useContext, useLayoutEffect, useState } from "preact/hooks";
import type { Actions, InputOf, OutputOf } from "../../protocol.ts";
import { Connection } from "../connection.ts";

export const Server = createContext(new Connection());

/** However slow an answer is, asking again takes no more than a part of the server's time. */
const REST_PER_WORK = 4;

export interface Answer<Value> {
  readonly value?: Value;
  readonly error?: Error;
  reload(): void;
}

/**
 * Asks the server, and with `everyMs` again and again. An answer stays through a failure or a reload, and is never
 * given for another input than its own.
 */
export function useAnswer<Name extends keyof Actions>(
  name: Name,
  input: InputOf<Name>,
  everyMs?: number,
): Answer<OutputOf<Name>> {
  const server = useContext(Server);
  const question = JSON.stringify([name, input]);
  const [state, setState] = useState<{ question?: string; value?: OutputOf<Name>; error?: Error }>({});
  const [round, setRound] = useState(0);

  useLayoutEffect(() => {
    let isCurrent = true;
    let timer: number | undefined;
    async function ask(): Promise<void> {
      const start = performance.now();
      const next = await server.call(name, input).then(
        (value) => ({ value, error: undefined }),
        (error: Error) => ({ error }),
      );
      if (!isCurrent) return;
      setState((last) => ({ ...(last.question === question && last), question, ...next }));
      if (everyMs) timer = window.setTimeout(ask, Math.max(everyMs, REST_PER_WORK * (performance.now() - start)));
    }
    void ask();
    return () => {
      isCurrent = false;
      clearTimeout(timer);
    };
  }, [question, round]);

  return { ...(state.question === question && state), reload: () => setRound((last) => last + 1) };
}
