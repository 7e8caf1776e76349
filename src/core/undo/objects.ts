import {
  chmodSync,
  closeSync,
  constants,
  copyFileSync,
  existsSync,
  openSync,
  readlinkSync,
  readSync,
  renameSync,
  rmSync,
  symlinkSync,
  utimesSync,
  writeFileSync,
  writeSync,
} from "node:fs";
import { join } from "node:path";
import { codeOf } from "../model/errors.ts";
import { CHUNK, chunksOf, digestOf, entryAt, haveSameBytes, openToRead } from "../os/entries.ts";
import { onDisk } from "../os/file-name.ts";
import { descriptorPath } from "../os/pinned.ts";
import { privateFolder } from "../os/places.ts";
import { UNDO_OBJECTS } from "../state/layout.ts";
import { SteadyClock } from "./clock.ts";
import { type Content, checksum, type Version } from "./kept.ts";
import { OUTPUT_MARK, sizeOnDisk } from "./project-store.ts";

const SAMPLES = 256;
/** A pack stays small enough to be kept as long as a small file is, and is closed before it could expire. */
const [PACK_BYTES, PACK_MS] = [800_000, 10_000];
/** Where the file system can share blocks between files, a copy takes neither time nor room. */
const COPY_FLAGS = constants.COPYFILE_EXCL | constants.COPYFILE_FICLONE;

/** A first look at a file. */
interface Sample {
  /** Its size and a checksum of a few of its bytes. */
  readonly sampleHash: string;
  /** Its content, if the first read reached the end. */
  readonly whole: Buffer | undefined;
  /** The stored object with the same sample hash, which may have the same content. */
  readonly twin: string | undefined;
}

/**
 * Contents of files, each stored once. An object's time is that of its last use by the steady clock, and a name never stands for other
 * content, even after its object has expired.
 *
 * Hashing a file costs several times what writing it does. So a link named by a hash of samples of a file leads to the one
 * object that could be its twin, and the two are compared. Only look-alikes are named by a digest.
 *
 * An object is always a copy. Were it a link to the old inode, a program that still had the file open, as it has
 * its log, would go on writing into the store.
 */
export class Objects {
  readonly #folder: string;
  readonly #clock: SteadyClock;
  /** The objects that `pack` is filling, by whether they are for build output. */
  readonly #packs = new Map<
    boolean,
    { readonly name: string; readonly descriptor: number; readonly until: number; size: number }
  >();
  readonly #onGrowth: (bytes: number) => void;

  constructor(projectStore: string, onGrowth: (bytes: number) => void = () => {}) {
    this.#folder = join(projectStore, UNDO_OBJECTS.path);
    this.#clock = new SteadyClock(projectStore);
    this.#onGrowth = onGrowth;
  }

  pathOf(name: string): string {
    return `${this.#folder}/${name}`;
  }

  /** Refreshes an object's last-use time. False if it does not exist. */
  renew(name: string): boolean {
    if (!existsSync(this.pathOf(name))) return false;
    const now = this.#clock.now() / 1000;
    utimesSync(this.pathOf(name), now, now);
    return true;
  }

  /** Gives the name of the object with a file's content. Build output has objects of its own, which expire first. */
  add(file: string, size: number, isOutput = false): string {
    const { sampleHash, whole, twin } = this.#sampleOf(file, size, isOutput);
    if (twin && haveSameBytes(whole ? [whole] : chunksOf(file, size), chunksOf(this.pathOf(twin), size))) return twin;
    const name = this.#newName(sampleHash);
    if (whole) this.#write(name, whole);
    else this.#copy(name, file);
    return twin ? this.#fileByDigest(name, size, isOutput) : this.#fileBySampleHash(name, sampleHash, size);
  }

  addBytes(bytes: Buffer): Content {
    const object = this.#newName("text");
    this.#write(object, bytes);
    this.#onGrowth(sizeOnDisk(bytes.length));
    return { object };
  }

  /** Adds a small file's content to the end of an object that holds many. */
  pack(file: string, size: number, isOutput: boolean): Content {
    let pack = this.#packs.get(isOutput);
    if (!pack || pack.size > PACK_BYTES || performance.now() > pack.until) {
      this.closePacks();
      const name = this.#newName(`pack${isOutput ? OUTPUT_MARK : ""}`);
      pack = {
        name,
        descriptor: openSync(this.pathOf(name), "wx", 0o600),
        size: 0,
        until: performance.now() + PACK_MS,
      };
      this.#packs.set(isOutput, pack);
    }
    const offset = pack.size;
    for (const chunk of chunksOf(file, size)) {
      if (writeSync(pack.descriptor, chunk, 0, chunk.length, pack.size) < chunk.length)
        throw Object.assign(new Error("The disk is full"), { code: "ENOSPC", errno: -28 });
      pack.size += chunk.length;
    }
    this.#onGrowth(size);
    return { object: pack.name, offset };
  }

  /** Closes the packs, and sets their mtime by the steady clock. */
  closePacks(): void {
    for (const { name, descriptor } of this.#packs.values()) {
      closeSync(descriptor);
      this.renew(name);
    }
    this.#packs.clear();
  }

  /** False if a version's content has expired. */
  has({ content }: Pick<Version, "content">): boolean {
    return !content || "inline" in content || existsSync(this.pathOf(content.object));
  }

  /** A version's content or link text, cut as `chunksOf` cuts a file of its size. */
  *chunksOf({ content, link = "", size }: Pick<Version, "content" | "link" | "size">): Generator<Buffer> {
    if (content && "object" in content && content.offset === undefined)
      return yield* chunksOf(this.pathOf(content.object), size);
    const { offset = 0 } = content && "object" in content ? content : {};
    const whole = !content
      ? Buffer.from(onDisk(link))
      : "inline" in content
        ? Buffer.from(content.inline, "base64")
        : this.#slice(content.object, offset, size);
    for (let start = 0; start < whole.length; start += CHUNK) yield whole.subarray(start, start + CHUNK);
  }

  read(version: Version): Buffer {
    return Buffer.concat(Array.from(this.chunksOf(version), (chunk) => Buffer.from(chunk)));
  }

  #slice(name: string, offset: number, size: number): Buffer {
    const [descriptor, bytes] = [openToRead(this.pathOf(name)), Buffer.alloc(size)];
    try {
      return bytes.subarray(0, readSync(descriptor, bytes, 0, size, offset));
    } finally {
      closeSync(descriptor);
    }
  }

  /** Like `add`, but on another thread. A possible duplicate is left to `add`, which need only compare it. */
  async addIfNew(file: string, size: number, isOutput: boolean): Promise<string | undefined> {
    const { sampleHash, twin } = this.#sampleOf(file, size, isOutput);
    if (twin) return undefined;
    const name = this.#newName(sampleHash);
    const source = openToRead(file);
    await process
      .getBuiltinModule("node:fs/promises")
      .copyFile(descriptorPath(source), this.pathOf(name), COPY_FLAGS)
      .finally(() => closeSync(source));
    this.#adopt(name);
    return this.#fileBySampleHash(name, sampleHash, size);
  }

  #sampleOf(file: string, size: number, isOutput: boolean): Sample {
    const [head = Buffer.of()] = chunksOf(file, size);
    const sampleHash = `${size}-${checksum(samplesOf(head))}${isOutput ? OUTPUT_MARK : ""}`;
    const hint = this.pathOf(sampleHash);
    const hinted = entryAt(hint) && readlinkSync(hint);
    const twin = hinted && this.renew(hinted) ? hinted : undefined;
    if (hinted && !twin) rmSync(hint, { force: true });
    return { sampleHash, whole: head.length === size ? head : undefined, twin };
  }

  #newName(sampleHash: string): string {
    if (!existsSync(this.#folder)) privateFolder(this.#folder);
    return `${sampleHash}.${Math.random().toString(36).slice(2)}`;
  }

  #write(name: string, content: Buffer): void {
    try {
      writeFileSync(this.pathOf(name), content, { flag: "wx", mode: 0o600 });
      this.renew(name);
    } catch (error) {
      rmSync(this.pathOf(name), { force: true });
      throw error;
    }
  }

  #copy(name: string, file: string): void {
    const source = openToRead(file);
    try {
      copyFileSync(descriptorPath(source), this.pathOf(name), COPY_FLAGS);
    } finally {
      closeSync(source);
    }
    this.#adopt(name);
  }

  /** A copy comes with the mode of its original, and under newer versions of Node with its times. */
  #adopt(name: string): void {
    chmodSync(this.pathOf(name), 0o600);
    this.renew(name);
  }

  #fileBySampleHash(name: string, sampleHash: string, size: number): string {
    try {
      symlinkSync(name, this.pathOf(sampleHash));
    } catch (error) {
      if (codeOf(error) !== "EEXIST") throw error;
    }
    this.#onGrowth(sizeOnDisk(size));
    return name;
  }

  #fileByDigest(copy: string, size: number, isOutput: boolean): string {
    const name = digestOf(chunksOf(this.pathOf(copy), size)) + (isOutput ? OUTPUT_MARK : "");
    if (!existsSync(this.pathOf(name))) this.#onGrowth(sizeOnDisk(size));
    renameSync(this.pathOf(copy), this.pathOf(name));
    return name;
  }
}

function samplesOf(head: Buffer): string {
  const samples = Buffer.allocUnsafe(SAMPLES);
  for (let index = 0; index < SAMPLES; index++) samples[index] = head[Math.floor((index * head.length) / SAMPLES)] ?? 0;
  return samples.toString("latin1") + head.toString("latin1", 0, SAMPLES);
}
