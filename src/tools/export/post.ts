import { setTimeout as sleep } from "node:timers/promises";
import type { SecureContextOptions } from "node:tls";
import { request } from "undici";
import { codeOf } from "../../core/model/errors.ts";
import { dispatcherFor } from "../../core/network/user-proxy.ts";
import type { Environment } from "../../core/os/places.ts";
import { HttpFailure } from "./http-failure.ts";

export interface Post {
  readonly headers: Readonly<Record<string, string>>;
  readonly body: string | Buffer;
  readonly signal: AbortSignal;
  readonly tls?: SecureContextOptions;
  /** How often to retry while the server is unreachable or busy. */
  readonly retries?: number;
}

const FIRST_WAIT_MS = 500;
/** A server that asks for a longer wait is left to the caller. */
const LONGEST_WAIT_MS = 5000;
const UNREACHABLE = /^(ECONN(REFUSED|RESET)|EPIPE|ENOTFOUND|E(HOST|NET)(DOWN|UNREACH)|UND_ERR_SOCKET)$/;

/** Posts JSON through the user's proxy, with the URL's login if it has one. Rejects unless the answer is a success. */
export async function postJson(address: URL, post: Post, env: Environment): Promise<void> {
  const { body, signal, tls, retries = 0 } = post;
  const url = new URL(address);
  const headers: Record<string, string> = { "content-type": "application/json", ...post.headers };
  if (url.username || url.password) {
    const credentials = decodeURIComponent(`${url.username}:${url.password}`);
    headers.authorization ??= `Basic ${Buffer.from(credentials).toString("base64")}`;
    url.username = url.password = "";
  }
  for (let attempt = 0; ; attempt++) {
    const dispatcher = dispatcherFor(url, env, tls);
    try {
      const answer = await request(url, { method: "POST", headers, body, signal, dispatcher });
      if (answer.statusCode < 300) return;
      throw new HttpFailure(url.host, answer.statusCode, String(answer.headers["retry-after"] ?? ""));
    } catch (error) {
      const failure = error instanceof HttpFailure ? error : undefined;
      const wait = Math.max(failure?.waitMs ?? 0, FIRST_WAIT_MS * 2 ** attempt);
      const mayPass = failure ? failure.isBusy : UNREACHABLE.test(codeOf(error) ?? "");
      if (!mayPass || attempt >= retries || wait > LONGEST_WAIT_MS) throw error;
      await sleep(wait);
    } finally {
      await dispatcher.destroy();
    }
  }
}
