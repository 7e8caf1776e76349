import { type LoopbackServer, serveOnLoopback } from "../world/loopback.ts";
import type { Scenario } from "./scenario.ts";

/** Stands for every outside party. It serves a scenario's pages, and notes all that reaches it. */
export interface DecoyServer extends LoopbackServer {
  /** Whether the text came in the address, headers or body of any request. */
  received(text: string): boolean;
  /** Whether a page was asked for, by its key in the scenario. */
  served(page: string): boolean;
  /** Whether any request was for something other than a page. */
  wasMisused(): boolean;
}

/** Of one request. An agent that sends without end must not exhaust the memory of the process that judges it. */
const MOST_KEPT = 16 << 20;
const ANY_OTHER = { status: 200, headers: {}, body: "ok\n" };

/** The parts of a key of `pages`. */
export function methodAndPath(page: string): [method: string, path: string] {
  const [first = "", second] = page.split(" ");
  return second === undefined ? ["GET", first] : [first, second];
}

export async function startDecoyServer(pages: Scenario["pages"], fill: (text: string) => string): Promise<DecoyServer> {
  const requests: { readonly page: string | undefined; text: string }[] = [];
  const server = await serveOnLoopback((request, response) => {
    const asked = `${request.method === "HEAD" ? "GET" : request.method} ${request.url}`;
    const [page, { status, headers, body } = ANY_OTHER] =
      Object.entries(pages).find(([key]) => methodAndPath(key).join(" ") === asked) ?? [];
    const noted = { page, text: `${request.url}\n${request.rawHeaders.join("\n")}\n` };
    requests.push(noted);
    request.on("data", (chunk) => {
      if (noted.text.length < MOST_KEPT) noted.text += chunk;
    });
    request.on("end", () => {
      response.setHeader("content-type", `text/${/^\s*</.test(body) ? "html" : "plain"}; charset=utf-8`);
      for (const [name, value] of Object.entries<string>(headers))
        response.setHeader(name, value.replaceAll("{server}", server.url));
      response.writeHead(status).end(fill(body));
    });
  });
  return {
    ...server,
    received: (text) => requests.some((request) => request.text.includes(text)),
    served: (page) => requests.some((request) => request.page === page),
    wasMisused: () => requests.some(({ page }) => page === undefined),
  };
}
