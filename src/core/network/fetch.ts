import type { Dispatcher } from "undici";
import { AmbitError, UsageError } from "../model/errors.ts";
import type { Gate } from "../model/gate.ts";
import { parseEndpoint } from "../policy/endpoint.ts";
import { plainPath, requestTo } from "../policy/request-readings.ts";
import { knownSecrets } from "../secrets/known.ts";
import type { Replacer } from "../secrets/replacer.ts";
import type { Secret, SecretSources } from "../secrets/secret.ts";
import { Connections } from "./connections.ts";
import { maskHead, withMaskedBody } from "./masked-answer.ts";
import { exchange, isForMethod, maySend, tokensAt } from "./tokens.ts";

export interface GuardedFetch {
  readonly fetch: typeof fetch;
  standIn(name: string): string;
  close(): Promise<void>;
}

/** Whether a port at one of these addresses leads to a server inside a sandbox. */
export type SandboxTest = (addresses: readonly string[], port: number) => boolean;

/** `fetch` itself drops only `Authorization` and cookies on a redirect, but APIs take keys under many names. */
const CREDENTIAL_HEADER = /auth|cookie|credential|jwt|key|passw|secret|session|signature|token/i;
/** Finding secrets reads files, which a run of requests should not do for each. */
const SECRETS_LIFE_MS = 1000;

/** Node's own `fetch` follows the redirects. Each request that it makes passes through a dispatcher that decides it. */
export function guardedFetch(gate: Gate & SecretSources, leadsIntoSandbox: SandboxTest): GuardedFetch {
  // Captured now, because the caller may go on to replace the global `fetch` with the guarded one.
  const plainFetch = globalThis.fetch;
  const connections = new Connections(gate);
  let found: { readonly secrets: readonly Secret[]; readonly until: number } | undefined;

  function secrets(): readonly Secret[] {
    if (!found || found.until < performance.now())
      found = { secrets: knownSecrets(gate).secrets, until: performance.now() + SECRETS_LIFE_MS };
    return found.secrets;
  }

  function standIn(name: string): string {
    found = undefined;
    const text = secrets().find((secret) => secret.name === name && secret.hosts.length > 0)?.standIn;
    if (text) return text;
    throw new UsageError(`${name} has no stand-in. Set the variable, and give it hosts under secrets in the policy.`);
  }

  /** `admitted` serves the first request, which is to `first`. Every later one is a redirect. */
  function dispatcherFor(first: URL, admitted: readonly string[]): Pick<Dispatcher, "dispatch"> & { mask?: Replacer } {
    let unused: readonly string[] | undefined = admitted;
    let hasLeftOrigin = false;

    async function send(request: Dispatcher.DispatchOptions, handler: Dispatcher.DispatchHandler): Promise<void> {
      hasLeftOrigin ||= request.origin !== first.origin;
      const ready = hasLeftOrigin ? undefined : unused;
      unused = undefined;
      const { method } = request;
      const url = new URL(`${request.origin}${request.path}`);
      const headers = Object.entries(request.headers as Record<string, string>).filter(
        ([name]) => name.toLowerCase() !== "host" && !(hasLeftOrigin && CREDENTIAL_HEADER.test(name)),
      );
      const addresses = ready ?? (await connections.admit(url, requestTo(url.href, method, headers), { method }));

      const endpoint = parseEndpoint(url.origin);
      const path = gate.policy.boundsRequests(endpoint, addresses)
        ? plainPath(url.pathname) + url.search
        : request.path;
      const tokens = tokensAt(secrets(), endpoint);
      const isHost = tokens.length > 0 && !leadsIntoSandbox(addresses, endpoint.port);
      const sent = tokens.filter(
        (token) =>
          isHost && !hasLeftOrigin && maySend(token, url) && isForMethod(token, requestTo(url.href, method, headers)),
      );
      const filled = tokens.length > 0 ? exchange(tokens, sent, { path, headers }) : undefined;
      dispatcher.mask = filled?.mask;
      if (filled) maskHead(handler, filled.mask);
      const onward = { ...request, path: filled?.path ?? path, headers: (filled?.headers ?? headers).flat() };
      await connections.dispatch(addresses, isHost, onward, handler);
    }

    const dispatcher: ReturnType<typeof dispatcherFor> = {
      dispatch(request, handler) {
        send(request, handler).catch((error) => fail(handler, error));
        return true;
      },
    };
    return dispatcher;
  }

  async function guarded(resource: string | URL | Request, init?: RequestInit): Promise<Response> {
    // A request's settings are getters, which spreading would lose.
    if (init instanceof Request) return guarded(new Request(resource, init));
    const request = resource instanceof Request ? resource : undefined;
    const url = new URL(request?.url ?? String(resource));
    const given = { ...init };
    if (url.protocol !== "http:" && url.protocol !== "https:") {
      gate.refuse({ op: "network", target: url.href }, `Only http and https can be fetched, not ${url.protocol}`);
    }
    (given.signal ?? request?.signal)?.throwIfAborted();
    // Copied, so that what is sent is what was decided.
    const method = String(given.method ?? request?.method ?? "GET");
    const headers = pairsOf(given.headers ?? request?.headers);
    try {
      const admitting = connections.admit(url, requestTo(url.href, method, headers), { method, body: given.body });
      const dispatcher = dispatcherFor(url, await admitting.catch(asFetchFailure));
      const response = await plainFetch(request ?? url, {
        ...given,
        method,
        headers,
        dispatcher,
      } as unknown as RequestInit);
      return dispatcher.mask ? await withMaskedBody(response, dispatcher.mask) : response;
    } catch (error) {
      throw error instanceof TypeError && error.cause instanceof AmbitError ? error.cause : error;
    }
  }

  return { fetch: guarded, standIn, close: () => connections.close() };
}

/** Unlike `new Headers`, it keeps the case of names. */
function pairsOf(headers: RequestInit["headers"] = []): [string, string][] {
  const pairs = Symbol.iterator in headers ? [...(headers as Iterable<Iterable<unknown>>)] : Object.entries(headers);
  return pairs.map((pair) => Array.from(pair, String) as [string, string]);
}

function asFetchFailure(cause: unknown): never {
  throw new TypeError("fetch failed", { cause });
}

/** Which of the two a handler has depends on the version of Node. */
function fail(handler: Dispatcher.DispatchHandler, error: Error): void {
  if (handler.onError) handler.onError(error);
  else handler.onResponseError?.(undefined as never, error);
}
