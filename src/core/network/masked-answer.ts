import type { Dispatcher } from "undici";
import type { Replacer } from "../secrets/replacer.ts";
import { codingsIn, maskedHeader } from "./tokens.ts";

/** Masks an answer's head before `fetch` reads it, so that no redirect carries a value on. */
export function maskHead(handler: Dispatcher.DispatchHandler, mask: Replacer): void {
  const text = (each: string): string => maskedHeader(each, mask);
  // Which of the two a handler has depends on the version of Node.
  const { onHeaders, onResponseStart } = handler;
  if (onHeaders) {
    handler.onHeaders = (status, headers, resume, message) =>
      onHeaders.call(
        handler,
        status,
        headers.map((each) => mask.inBytes(each)),
        resume,
        text(message),
      );
  }
  if (onResponseStart) {
    handler.onResponseStart = (controller, status, headers, message = "") => {
      const { rawHeaders: raw } = controller as { rawHeaders?: unknown };
      if (Array.isArray(raw)) for (const [at, each] of raw.entries()) raw[at] = mask.inBytes(Buffer.from(each));
      const masked = Object.entries(headers).map(([name, value = ""]) => [
        text(name),
        Array.isArray(value) ? value.map(text) : text(value),
      ]);
      onResponseStart.call(handler, controller, status, Object.fromEntries(masked), text(message));
    };
  }
}

/** The response with its body masked. `fetch` has decompressed it by now. */
export async function withMaskedBody(response: Response, mask: Replacer): Promise<Response> {
  const { body, headers } = response;
  if (!body) return response;
  try {
    codingsIn(headers.get("content-encoding"));
  } catch (cause) {
    await body.cancel();
    throw new TypeError("fetch failed", { cause });
  }
  const stream = mask.stream();
  const pass = (bytes: Buffer, out: TransformStreamDefaultController): void => {
    if (bytes.length > 0) out.enqueue(new Uint8Array(bytes));
  };
  const masking = new TransformStream<Uint8Array, Uint8Array>({
    transform: (chunk, out) => pass(stream.write(Buffer.from(chunk.buffer, chunk.byteOffset, chunk.length)), out),
    flush: (out) => pass(stream.end(), out),
  });
  const masked = new Response(body.pipeThrough(masking), { headers });
  masked.headers.delete("content-length");
  return resembling(response, masked);
}

/** The constructor takes no URL, and not every status that a server may send. */
function resembling(original: Response, made: Response): Response {
  const clone = made.clone.bind(made);
  const facts = (["url", "redirected", "type", "status", "statusText", "ok"] as const).map((key) => [
    key,
    { value: original[key] },
  ]);
  return Object.defineProperties(made, {
    ...Object.fromEntries(facts),
    clone: { value: () => resembling(original, clone()) },
  });
}
