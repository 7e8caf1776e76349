import { closeSync, fstatSync, ftruncateSync, writeSync } from "node:fs";
import { openPrivate } from "../os/entries.ts";
import type { AuditSettings } from "../policy/sections/audit.ts";
import { CHAIN_START, Chain } from "./chain.ts";
import { type Head, HeadFile } from "./head.ts";
import { logFile, logFiles } from "./layout.ts";
import { blocksForward, linesOf, startsLine } from "./lines.ts";
import { closeFile, DAY_MS, type Retention, readRotations } from "./retention.ts";

const DEFAULT_FILE_MEGABYTES = 32;

/** The open file, and the head as this writer last saw it. */
interface Tail {
  readonly descriptor: number;
  readonly chain: Chain;
  head: Head;
}

/** Appends to the chain, in turn with any number of other processes. */
export class ChainWriter {
  readonly #stateFolder: string;
  readonly #settings: AuditSettings & Retention;
  #headFile: HeadFile | undefined;
  #chain: Chain | undefined;
  #tail: Tail | undefined;

  constructor(stateFolder: string, settings: AuditSettings & Retention) {
    this.#stateFolder = stateFolder;
    this.#settings = settings;
  }

  /** When this returns, the record is in the file and the head names it. When it throws, the record is in neither. */
  append(json: string): void {
    this.#headFile ??= new HeadFile(this.#stateFolder);
    const headFile = this.#headFile;
    headFile.take();
    try {
      const tail = this.#unchangedTail() ?? this.#reopenTail(headFile);
      if (tail) {
        this.#write(headFile, tail, json);
        if (this.#isDue(tail.head)) this.#rotate(headFile, tail.head);
        return;
      }
    } finally {
      headFile.release();
    }
    this.close();
    this.append(json);
  }

  close(): void {
    this.#closeTail();
    this.#headFile?.close();
    this.#headFile = undefined;
    this.#chain = undefined;
  }

  /** A file is only rotated straight after a write to it, so an unchanged size means that no other writer has acted. */
  #unchangedTail(): Tail | undefined {
    if (!this.#tail) return undefined;
    const { descriptor, head } = this.#tail;
    const { size, nlink } = fstatSync(descriptor);
    return size === head.size && nlink > 0 ? this.#tail : undefined;
  }

  /** `undefined` if the lock file has been unlinked, since its lock then excludes nobody. */
  #reopenTail(headFile: HeadFile): Tail | undefined {
    this.#closeTail();
    if (fstatSync(headFile.descriptor).nlink === 0) return undefined;
    this.#chain ??= Chain.forWriting(this.#stateFolder);
    const chain = this.#chain;
    const head = headFile.read() ?? this.#beginChain(headFile);
    const tail = { descriptor: openPrivate(logFile(this.#stateFolder, head.file), "a+"), chain, head };
    try {
      tail.head = recover(tail);
    } catch (error) {
      closeSync(tail.descriptor);
      throw error;
    }
    this.#tail = tail;
    return tail;
  }

  /** A lost head is never rebuilt from the log, since a truncated log would then pass as whole. */
  #beginChain(headFile: HeadFile): Head {
    const lastFile = logFiles(this.#stateFolder).at(-1) ?? readRotations(this.#stateFolder).expired.file;
    const head = { ...CHAIN_START, file: lastFile + 1, size: 0, begun: Date.now() };
    headFile.write(head);
    return head;
  }

  #write(headFile: HeadFile, tail: Tail, json: string): void {
    const { file, size, begun } = tail.head;
    const { seq, mac, line } = tail.chain.extend(tail.head, json);
    try {
      // A short write means a full disk. Writing the rest either succeeds or names the cause.
      for (let done = 0; done < line.length; ) done += writeSync(tail.descriptor, line, done);
      const head = { seq, mac, file, size: size + line.length, begun };
      headFile.write(head);
      tail.head = head;
    } catch (error) {
      ftruncateSync(tail.descriptor, size);
      throw error;
    }
  }

  #isDue({ size, begun }: Head): boolean {
    const { fileMegabytes = DEFAULT_FILE_MEGABYTES, keepDays } = this.#settings;
    return size >= fileMegabytes * 2 ** 20 || (keepDays !== undefined && Date.now() - begun > DAY_MS);
  }

  #rotate(headFile: HeadFile, head: Head): void {
    this.#closeTail();
    try {
      closeFile(this.#stateFolder, head, this.#settings);
      headFile.write({ ...head, file: head.file + 1, size: 0, begun: Date.now() });
    } catch {
      // The record is safe, so its call goes ahead. The next append tries again.
    }
  }

  #closeTail(): void {
    if (this.#tail) closeSync(this.#tail.descriptor);
    this.#tail = undefined;
  }
}

/**
 * Deals with what a killed writer left after the head: a whole record joins the chain, and part of one is dropped.
 * Anything else is tampering, and stays as it is for `verifyLog` to find.
 */
function recover({ descriptor, chain, head }: Tail): Head {
  const { size } = fstatSync(descriptor);
  if (size === head.size) return head;
  let recovered = head;
  let isCrash = size > head.size && startsLine(descriptor, head.size);
  for (const block of blocksForward(descriptor, head.size, size)) {
    for (const { bytes, end } of linesOf(block)) {
      const link = chain.follow(recovered, bytes);
      if (link) recovered = { ...recovered, ...link, size: end };
      else isCrash = false;
    }
  }
  if (isCrash) {
    ftruncateSync(descriptor, recovered.size);
    return recovered;
  }
  return { ...recovered, size: startsLine(descriptor, size) ? size : size + writeSync(descriptor, "\n") };
}
