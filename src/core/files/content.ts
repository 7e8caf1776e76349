import type { EventEmitter } from "node:events";
import fs, { constants, type Mode, type PathLike } from "node:fs";
import { type FileHandle, writeFile as writeToHandle } from "node:fs/promises";
import type { Gate } from "../model/gate.ts";
import { flagBits, optionsOf, pathText } from "./arguments.ts";
import { nodeError, systemError, throwIfAborted } from "./node-errors.ts";
import { accessOf, closingAfter, openDecided, openHandle, openToWrite } from "./opening.ts";
import { carryOut, type FileEffect, type Step } from "./step.ts";

/** Up to this many bytes, handing the work to a thread takes longer than doing it. */
const SMALL = 128 * 1024;

type Content = Parameters<typeof writeToHandle>[1];

interface ContentOptions {
  readonly encoding?: BufferEncoding | null;
  readonly flag?: string;
  readonly mode?: Mode;
  readonly flush?: boolean;
  readonly signal?: AbortSignal;
}

export async function readFile(
  gate: Gate,
  file: PathLike | FileHandle,
  given?: ContentOptions | string | null,
): Promise<string | Buffer> {
  const options = optionsOf(given);
  if (isHandle(file)) return file.readFile(options);
  throwIfAborted(options.signal);
  const flags = flagBits(options.flag ?? "r");
  return carryOut(gate, toOpen(pathText(file), flags), async (permitted) => {
    const opening = { path: permitted.target, flags };
    const small = await closingAfter(openDecided(permitted, opening), ({ descriptor, stats }) =>
      stats.isFile() && stats.size <= SMALL ? fs.readFileSync(descriptor, options) : undefined,
    );
    if (small !== undefined) return small;
    const handle = await openHandle(permitted, opening);
    return handle.readFile(options).finally(() => handle.close());
  });
}

export async function writeFile(
  gate: Gate,
  file: PathLike | FileHandle,
  content: Content,
  given?: ContentOptions | string | null,
): Promise<void> {
  const options = optionsOf(given);
  if (isHandle(file)) return writeToHandle(file, content, options);
  const isWhole = typeof content === "string" || ArrayBuffer.isView(content);
  // Found out later, either of these would leave the file empty.
  if (!isWhole && !isIterable(content)) {
    throw nodeError("ERR_INVALID_ARG_TYPE", 'The "data" argument must be a string, Buffer, TypedArray or iterable.');
  }
  if (options.encoding && !Buffer.isEncoding(options.encoding)) {
    throw nodeError("ERR_INVALID_ARG_VALUE", `The argument 'encoding' is invalid. Received '${options.encoding}'`);
  }
  throwIfAborted(options.signal);
  const flags = flagBits(options.flag ?? "w");
  return carryOut(gate, toOpen(pathText(file), flags, { input: isWhole ? content : undefined }), async (permitted) => {
    throwIfAborted(options.signal);
    const opening = { path: permitted.target, flags, mode: options.mode };
    if (isWhole && !options.flush && (typeof content === "string" ? content.length : content.byteLength) <= SMALL) {
      const descriptor = openToWrite(permitted, opening);
      try {
        return fs.writeFileSync(descriptor, content, options);
      } finally {
        fs.closeSync(descriptor);
      }
    }
    const handle = await openHandle(permitted, opening);
    try {
      await writeToHandle(handle, content, options);
      if (options.flush) await handle.sync();
    } finally {
      await handle.close();
    }
  });
}

export function appendFile(
  gate: Gate,
  file: PathLike | FileHandle,
  content: Content,
  given?: ContentOptions | string | null,
): Promise<void> {
  const options = optionsOf(given);
  return writeFile(gate, file, content, { ...options, flag: options.flag ?? "a" });
}

export async function open(gate: Gate, file: PathLike, flag?: string | number, mode?: Mode): Promise<FileHandle> {
  const [path, flags] = [pathText(file), flagBits(flag ?? "r")];
  const handle = await carryOut(gate, toOpen(path, flags, { staysOpen: true }), async (permitted) => {
    const opened = await openHandle(permitted, { path: permitted.target, flags, mode });
    // Node's types leave out that a handle emits this.
    (opened as unknown as EventEmitter).once("close", permitted.permit.done);
    return opened;
  });
  if (accessOf(flags).includes("write")) return handle;
  // The kernel lets a descriptor that was opened for reading change these.
  const refuse = (syscall: string) => () => Promise.reject(systemError("EBADF", { syscall, path }));
  return Object.assign(handle, { chmod: refuse("fchmod"), chown: refuse("fchown"), utimes: refuse("futime") });
}

function toOpen(path: string, flags: number, more?: Pick<Step, "input" | "staysOpen">): Step {
  const onLink = (flags & (constants.O_EXCL | constants.O_NOFOLLOW)) !== 0;
  const effects = accessOf(flags).map((op) => ({ op, target: path, onLink })) as [FileEffect];
  return { syscall: "open", path, effects, creates: (flags & constants.O_CREAT) !== 0, ...more };
}

function isHandle(file: PathLike | FileHandle): file is FileHandle {
  return typeof file === "object" && file?.constructor?.name === "FileHandle";
}

function isIterable(content: unknown): boolean {
  return (
    typeof content === "object" && content !== null && (Symbol.iterator in content || Symbol.asyncIterator in content)
  );
}
