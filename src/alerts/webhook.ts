import { createHmac, randomBytes } from "node:crypto";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { Agent, type Dispatcher, ProxyAgent, request } from "undici";
import { replaceFile } from "../system/json-file.ts";
import { type Environment, homeFolder, stateFolder } from "../system/places.ts";
import { upstreamFor } from "../system/proxy-variables.ts";
import { type Message, slackMessage } from "./message.ts";
import type { Webhook } from "./outbox.ts";

const SECRET_PREFIX = "whsec_";

/** Posts a message, signed as Standard Webhooks describes. */
export async function post(hook: Webhook, message: Message, env: Environment, signal: AbortSignal): Promise<void> {
  const url = new URL(hook.webhook);
  const format = hook.format ?? (url.hostname === "hooks.slack.com" ? "slack" : "json");
  const body = JSON.stringify(format === "slack" ? slackMessage(message) : message);
  const timestamp = String(Math.floor(Date.now() / 1000));
  const signed = `${message.id}.${timestamp}.${body}`;
  const headers: Record<string, string> = {
    "content-type": "application/json",
    "webhook-id": message.id,
    "webhook-timestamp": timestamp,
    "webhook-signature": `v1,${createHmac("sha256", signingKey(hook, env)).update(signed).digest("base64")}`,
  };
  if (url.username || url.password) {
    const credentials = decodeURIComponent(`${url.username}:${url.password}`);
    headers.authorization = `Basic ${Buffer.from(credentials).toString("base64")}`;
    url.username = url.password = "";
  }
  const dispatcher = dispatcherFor(url, env);
  try {
    const { statusCode } = await request(url, { method: "POST", headers, body, signal, dispatcher });
    if (statusCode >= 300) throw new Error(`${url.host} answered ${statusCode}`);
  } finally {
    await dispatcher.destroy();
  }
}

function dispatcherFor({ protocol, hostname, port }: URL, env: Environment): Dispatcher {
  const isSecure = protocol === "https:";
  const proxy = upstreamFor(env, hostname, Number(port || (isSecure ? 443 : 80)), isSecure);
  return proxy ? new ProxyAgent({ uri: proxy.href, proxyTunnel: isSecure }) : new Agent();
}

function signingKey({ secretFile }: Webhook, env: Environment): Buffer {
  const path = secretFile?.replace(/^~/, () => homeFolder(env)) ?? ownSecretFile(env);
  const secret = new TextDecoder().decode(readFileSync(path)).trim();
  if (secret === "") throw new Error(`${path} is empty`);
  return secret.startsWith(SECRET_PREFIX)
    ? Buffer.from(secret.slice(SECRET_PREFIX.length), "base64")
    : Buffer.from(secret);
}

function ownSecretFile(env: Environment): string {
  const path = join(stateFolder(env), "keys/webhook.key");
  if (!existsSync(path)) replaceFile(path, `${SECRET_PREFIX}${randomBytes(32).toString("base64")}\n`);
  return path;
}
