import { createHmac, randomBytes } from "node:crypto";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import type { Webhook } from "../../core/alerts/outbox.ts";
import { type Environment, homeFolder, stateFolder } from "../../core/os/places.ts";
import { replaceFile } from "../../core/state/json-file.ts";
import { WEBHOOK_KEY } from "../../core/state/layout.ts";
import { postJson } from "../export/post.ts";
import { requestFor } from "./formats.ts";
import type { AlertMessage } from "./message.ts";

const SECRET_PREFIX = "whsec_";

/** Posts a message, signed as Standard Webhooks describes. */
export async function post(hook: Webhook, message: AlertMessage, env: Environment, signal: AbortSignal): Promise<void> {
  const { url, body } = requestFor(hook, message);
  const timestamp = String(Math.floor(Date.now() / 1000));
  const signed = `${message.id}.${timestamp}.${body}`;
  const headers = {
    "webhook-id": message.id,
    "webhook-timestamp": timestamp,
    "webhook-signature": `v1,${createHmac("sha256", signingKey(hook, env)).update(signed).digest("base64")}`,
  };
  await postJson(url, { headers, body, signal }, env);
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
  const path = join(stateFolder(env), WEBHOOK_KEY.path);
  if (!existsSync(path)) replaceFile(path, `${SECRET_PREFIX}${randomBytes(32).toString("base64")}\n`);
  return path;
}
