import { request as httpRequest, type IncomingMessage, type RequestOptions, type ServerResponse } from "node:http";
import { type Duplex, pipeline, Transform } from "node:stream";
import { codingsIn, type Header, maskedHeader, type RequestHead } from "../../network/tokens.ts";
import type { Replacer } from "../../secrets/replacer.ts";
import { splice } from "./sockets.ts";
import { maskingFrames } from "./websocket.ts";

/** A request as it was decided, and the way to its server. */
export interface Onward extends RequestHead {
  readonly host: string;
  readonly via: Pick<RequestOptions, "agent" | "createConnection">;
  readonly mask?: Replacer;
}

const HOP_BY_HOP = /^(host|connection|keep-alive|proxy-(authorization|connection)|expect|upgrade|http2-settings)$/i;
const FRAMING = /^(content-length|transfer-encoding)$/i;
const UPGRADE: readonly Header[] = [
  ["Connection", "Upgrade"],
  ["Upgrade", "websocket"],
];

export function headersOf({ rawHeaders }: IncomingMessage): Header[] {
  return rawHeaders.flatMap((name, index): Header[] => (index % 2 ? [] : [[name, rawHeaders[index + 1] ?? ""]]));
}

export function endToEnd(message: IncomingMessage): Header[] {
  return without(headersOf(message), HOP_BY_HOP);
}

export function headText(firstLine: string, headers: readonly Header[]): Buffer {
  return Buffer.from([firstLine, ...headers.map((header) => header.join(": ")), "", ""].join("\r\n"), "latin1");
}

/** No other upgrade is passed on: after one to HTTP/2, requests would go by undecided. */
export function isWebSocket({ method, headers }: IncomingMessage): boolean {
  const hasBody = Number(headers["content-length"] ?? 0) !== 0 || "transfer-encoding" in headers;
  return method === "GET" && !hasBody && headers.upgrade?.toLowerCase() === "websocket";
}

/** Sends a request on, and its answer back. Rejects if that fails before the answer has begun. */
export function relay(
  request: IncomingMessage,
  response: ServerResponse,
  to: Onward,
  upgrades: boolean,
): Promise<void> {
  const { method = "GET" } = request;
  const { host, path, via, mask } = to;
  const lacksLength = /^P(OST|UT|ATCH)$/.test(method) && !to.headers.some(([name]) => FRAMING.test(name));
  const headers = [
    // The host is the one that was decided, whatever the request says.
    ["Host", host],
    ...(upgrades ? UPGRADE : [["Connection", via.agent ? "keep-alive" : "close"]]),
    ...(lacksLength ? [["Content-Length", "0"]] : []),
    // Compressed frames could not be searched.
    ...(mask ? without(to.headers, /^sec-websocket-extensions$/i) : to.headers),
  ].flat();

  return new Promise((done, fail) => {
    const onward = httpRequest({ method, path, headers, maxHeaderSize: 1 << 16, ...via }).on("error", fail);
    onward.on("response", (answer) => {
      try {
        passAnswer(answer, response, method, mask);
      } catch (error) {
        fail(error);
        onward.destroy();
      }
    });
    onward.on("upgrade", (answer, server, head) => {
      if (!upgrades || answer.headers.upgrade?.toLowerCase() !== "websocket") return void server.destroy();
      server.unshift(head);
      passFrames(answer, server, request.socket, mask);
      done();
    });
    onward.on("close", () => (response.headersSent ? done() : fail(new Error("The server gave no answer."))));
    const abandon = (): unknown => response.writableFinished || onward.destroy();
    if (response.destroyed) abandon();
    response.on("close", abandon);
    if (upgrades) onward.end();
    else request.pipe(onward);
  });
}

function passAnswer(answer: IncomingMessage, response: ServerResponse, method: string, mask?: Replacer): void {
  const { statusCode = 502, statusMessage = "", headers } = answer;
  const isSearched = mask && method !== "HEAD" && statusCode !== 204 && statusCode !== 304;
  const transfer = headers["transfer-encoding"]?.replace(/,?\s*chunked$/i, "");
  const codings = isSearched ? [...codingsIn(headers["content-encoding"]), ...codingsIn(transfer)] : [];
  // Node frames the body anew, as this client can take it.
  const framed = transfer ? endToEnd(answer) : without(endToEnd(answer), /^transfer-encoding$/i);
  const kept = isSearched ? without(without(framed, FRAMING), /^content-encoding$/i) : framed;
  response.writeHead(statusCode, mask ? maskedHeader(statusMessage, mask) : statusMessage, masked(kept, mask).flat());
  // A stream's first event may be long in coming.
  if (!("content-length" in headers)) response.flushHeaders();
  pipeline([answer, ...codings.reverse().map(decoderFor), ...(isSearched ? [masking(mask)] : []), response], () => {});
}

function passFrames(answer: IncomingMessage, server: Duplex, client: Duplex, mask?: Replacer): void {
  client.write(headText("HTTP/1.1 101 Switching Protocols", [...UPGRADE, ...masked(endToEnd(answer), mask)]));
  if (!mask) {
    splice(client, server);
    return;
  }
  const frames = maskingFrames(mask).on("error", () => client.destroy());
  client.on("close", () => server.destroy()).pipe(server);
  server
    .on("error", () => client.destroy())
    .pipe(frames)
    .pipe(client);
  if (client.destroyed) server.destroy();
}

function decoderFor(coding: string): Transform {
  const { createBrotliDecompress, createUnzip, constants } = process.getBuiltinModule("node:zlib");
  // As lenient as `fetch` is with an empty body.
  return coding === "br"
    ? createBrotliDecompress({ finishFlush: constants.BROTLI_OPERATION_FLUSH })
    : createUnzip({ finishFlush: constants.Z_SYNC_FLUSH });
}

function masking(mask: Replacer): Transform {
  const stream = mask.stream();
  return new Transform({
    transform: (chunk, _encoding, done) => done(null, stream.write(chunk)),
    flush: (done) => done(null, stream.end()),
  });
}

function masked(headers: readonly Header[], mask: Replacer | undefined): readonly Header[] {
  return mask ? headers.map(([name, value]) => [maskedHeader(name, mask), maskedHeader(value, mask)]) : headers;
}

function without(headers: readonly Header[], names: RegExp): Header[] {
  return headers.filter(([name]) => !names.test(name));
}
