import { isUtf8 } from "node:buffer";
import { constants, type PathLike } from "node:fs";
import { fileURLToPath } from "node:url";
import { nodeError } from "./node-errors.ts";

/** The text of a path in any of the forms that Node takes. It is read once, so it cannot change after the check. */
export function pathText(path: PathLike): string {
  const text = path instanceof URL ? fileURLToPath(path) : path instanceof Uint8Array ? decoded(path) : path;
  if (typeof text !== "string") {
    throw nodeError("ERR_INVALID_ARG_TYPE", `A path must be a string, Buffer or URL. Received ${typeof text}.`);
  }
  if (text.includes("\0")) throw nodeError("ERR_INVALID_ARG_VALUE", "A path must be without null bytes.");
  return text;
}

function decoded(bytes: Uint8Array): string {
  if (!isUtf8(bytes)) throw nodeError("ERR_INVALID_ARG_VALUE", "A path must be UTF-8 to be compared with rules.");
  return Buffer.from(bytes).toString();
}

export interface Encoded {
  readonly encoding?: BufferEncoding | "buffer" | null;
}

/** Node takes an encoding alone in place of the options. */
export function optionsOf<T extends Encoded>(options: T | string | null | undefined): Partial<T> {
  return (typeof options === "string" ? { encoding: options } : { ...options }) as Partial<T>;
}

/** A name in the encoding that the caller asked for. */
export function encodedName(name: string, { encoding }: Encoded): string | Buffer {
  if (!encoding) return name;
  return encoding === "buffer" ? Buffer.from(name) : Buffer.from(name).toString(encoding);
}

const { O_APPEND, O_CREAT, O_EXCL, O_RDONLY, O_RDWR, O_SYNC, O_TRUNC, O_WRONLY } = constants;
const FLAG_NAME = /^(?:rs?|sr|wx?|xw|a[xs]?|[xs]a)\+?$/;

/** The bits that a name such as `wx+` stands for. */
export function flagBits(flags: string | number): number {
  if (typeof flags === "number") return flags;
  if (!FLAG_NAME.test(flags)) {
    throw nodeError("ERR_INVALID_ARG_VALUE", `The argument 'flags' is invalid. Received '${flags}'`);
  }
  const given = (letter: string, bits: number): number => (flags.includes(letter) ? bits : 0);
  const access = flags.includes("+") ? O_RDWR : flags.includes("r") ? O_RDONLY : O_WRONLY;
  const start = given("w", O_CREAT | O_TRUNC) | given("a", O_CREAT | O_APPEND);
  return access | start | given("x", O_EXCL) | given("s", O_SYNC);
}
