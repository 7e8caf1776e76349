import { rmSync } from "node:fs";
import { join } from "node:path";
import type { ConfirmRequest } from "../model/question.ts";
import { expiredIn } from "../os/entries.ts";
import { readStored, writeStored } from "../state/json-file.ts";
import { PROMPTED } from "../state/layout.ts";
import { type QueuedRequest, queued } from "./queue.ts";

const KEPT_MS = 24 * 60 * 60_000;

/** Keeps a question that went to a host's prompt, so that a person can make the yes last afterwards. Gives its id. */
export function notePrompt(stateFolder: string, request: ConfirmRequest): string {
  const folder = join(stateFolder, PROMPTED.path);
  for (const file of expiredIn(folder, KEPT_MS)) rmSync(file, { force: true });
  const prompt = { ...queued(request), input: undefined, expires: Date.now() + KEPT_MS, wasPrompted: true };
  writeStored(join(folder, prompt.id), PROMPTED.version, prompt);
  return prompt.id;
}

export function findPrompt(stateFolder: string, id: string): QueuedRequest | undefined {
  const prompt = /^\w+$/.test(id) && readStored<QueuedRequest>(join(stateFolder, PROMPTED.path, id), PROMPTED.version);
  return prompt && prompt.expires > Date.now() ? prompt : undefined;
}
