import type { ActivityQuery, ActivitySnapshot } from "../../review/shapes.ts";
import type { Actions, InputOf, OutputOf } from "../protocol.ts";

const TICKET = "#ticket=";
const HANDOVER = "token";

/** The server refused the token, or is gone. */
export class Disconnected extends Error {
  readonly isLocked: boolean;

  constructor(isLocked: boolean) {
    super(isLocked ? "This page is locked." : "The console does not answer.");
    this.isLocked = isLocked;
  }
}

/** The page's connection to the server. The token stays in memory, because a browser writes its storage to disk. */
export class Connection {
  #token = "";

  /** Trades the link's ticket, or the token from before a reload, for a new token. */
  async enter(): Promise<void> {
    const ticket = location.hash.startsWith(TICKET) ? location.hash.slice(TICKET.length) : undefined;
    if (ticket !== undefined) history.replaceState(null, "", "/");
    for (const secret of [ticket, sessionStorage.getItem(HANDOVER)]) if (secret) this.#token ||= await tokenFor(secret);
    // Until a new token is in hand the old one stays stored, for a reload that comes first.
    if (this.#token) {
      sessionStorage.removeItem(HANDOVER);
      addEventListener("pagehide", () => this.#leave());
    }
    addEventListener("pageshow", ({ persisted }) => persisted && location.reload());
    addEventListener("hashchange", () => location.hash.startsWith(TICKET) && location.reload());
  }

  async call<Name extends keyof Actions>(name: Name, input: InputOf<Name>): Promise<OutputOf<Name>> {
    return (await post(name, this.#token, input)).json();
  }

  async *timeline(query: ActivityQuery, signal: AbortSignal): AsyncGenerator<ActivitySnapshot> {
    const { body } = await post("timeline", this.#token, query, { signal });
    const reader = body?.pipeThrough(new TextDecoderStream()).getReader();
    let rest = "";
    for (let chunk = await reader?.read(); chunk?.value; chunk = await reader?.read()) {
      const lines = (rest + chunk.value).split("\n");
      rest = lines.pop() ?? "";
      for (const line of lines) {
        const snapshot: ActivitySnapshot | { error: string } = JSON.parse(line);
        if ("error" in snapshot) throw new Error(snapshot.error);
        yield snapshot;
      }
    }
  }

  #leave(): void {
    sessionStorage.setItem(HANDOVER, this.#token);
    // After a reload, the token may have been traded by the time that this arrives.
    post("leave", this.#token, {}, { keepalive: true }).catch(() => {});
  }
}

/** Empty if the secret is refused, which the first call then reports. */
function tokenFor(secret: string): Promise<string> {
  return post("enter", secret, {})
    .then(async (response) => (await response.json()).token)
    .catch(() => "");
}

async function post(name: string, secret: string, input: object, options: RequestInit = {}): Promise<Response> {
  const headers = { authorization: `Bearer ${secret}`, "content-type": "application/json" };
  const request = { method: "POST", headers, body: JSON.stringify(input), ...options };
  const response = await fetch(`/api/${name}`, request).catch(() => undefined);
  if (!response || response.status === 401) throw new Disconnected(response !== undefined);
  if (response.ok) return response;
  throw new Error((await response.json()).error);
}
