import type { Dispatcher } from "undici";
import { AmbitError } from "../model/errors.ts";
import type { Gate } from "../model/gate.ts";
import { Connections } from "./connections.ts";

export interface GuardedFetch {
  readonly fetch: typeof fetch;
  close(): Promise<void>;
}

/** `fetch` itself drops only `Authorization` and cookies on a redirect, but APIs take keys under many names. */
const CREDENTIAL_HEADER = /auth|cookie|credential|jwt|key|passw|secret|session|signature|token/i;

/** Node's own `fetch` follows the redirects. Each request that it makes passes through a dispatcher that decides it. */
export function guardedFetch(gate: Gate): GuardedFetch {
  // Captured now, because the caller may go on to replace the global `fetch` with the guarded one.
  const plainFetch = globalThis.fetch;
  const connections = new Connections(gate);

  /** `admitted` serves the first request, which is to `first`. Every later one is a redirect. */
  function dispatcherFor(first: URL, admitted: readonly string[]): Pick<Dispatcher, "dispatch"> {
    let unused: readonly string[] | undefined = admitted;
    let hasLeftOrigin = false;

    async function send(request: Dispatcher.DispatchOptions, handler: Dispatcher.DispatchHandler): Promise<void> {
      hasLeftOrigin ||= request.origin !== first.origin;
      const ready = hasLeftOrigin ? undefined : unused;
      unused = undefined;
      const addresses =
        ready ?? (await connections.admit(new URL(`${request.origin}${request.path}`), { method: request.method }));
      const headers = Object.entries(request.headers as Record<string, string>).filter(
        ([name]) => name.toLowerCase() !== "host" && !(hasLeftOrigin && CREDENTIAL_HEADER.test(name)),
      );
      await connections.dispatch(addresses, { ...request, headers: headers.flat() }, handler);
    }

    return {
      dispatch(request, handler) {
        send(request, handler).catch((error) => fail(handler, error));
        return true;
      },
    };
  }

  async function guarded(resource: string | URL | Request, init?: RequestInit): Promise<Response> {
    // A request's settings are getters, which spreading would lose.
    if (init instanceof Request) return guarded(new Request(resource, init));
    const request = resource instanceof Request ? resource : undefined;
    const url = new URL(request?.url ?? String(resource));
    const options = { ...init };
    if (url.protocol !== "http:" && url.protocol !== "https:") {
      gate.refuse({ op: "network", target: url.href }, `Only http and https can be fetched, not ${url.protocol}`);
    }
    (options.signal ?? request?.signal)?.throwIfAborted();
    const input = { method: options.method ?? request?.method ?? "GET", body: options.body };
    try {
      const dispatcher = dispatcherFor(url, await connections.admit(url, input).catch(asFetchFailure));
      return await plainFetch(request ?? url, { ...options, dispatcher } as RequestInit);
    } catch (error) {
      throw error instanceof TypeError && error.cause instanceof AmbitError ? error.cause : error;
    }
  }

  return { fetch: guarded, close: () => connections.close() };
}

function asFetchFailure(cause: unknown): never {
  throw new TypeError("fetch failed", { cause });
}

/** Which of the two a handler has depends on the version of Node. */
function fail(handler: Dispatcher.DispatchHandler, error: Error): void {
  if (handler.onError) handler.onError(error);
  else handler.onResponseError?.(undefined as never, error);
}
