import { sha256 } from "@noble/hashes/sha2.js";

const BLOCK_LENGTH = 64;
const DIGEST_LENGTH = 32;
const FIRST_CAPACITY = 2048;
/** Loading `node:crypto` costs a hook more than hashing this many bytes in JavaScript does. */
const BYTES_WITHOUT_NATIVE = 5000;

/**
 * HMAC-SHA-256 (RFC 2104) over a buffer that is used again. `createHmac` gives the same result at twice the cost,
 * as it makes an object and prepares the key for each message.
 */
export class Hmac {
  /** The padded key, then the message. */
  #inner: Buffer = Buffer.alloc(BLOCK_LENGTH + FIRST_CAPACITY, 0x36);
  #message: Buffer = this.#inner.subarray(BLOCK_LENGTH);
  /** The padded key, then the inner digest. */
  readonly #outer = Buffer.alloc(BLOCK_LENGTH + DIGEST_LENGTH, 0x5c);
  #signedBytes = 0;
  #native: typeof import("node:crypto").hash | undefined;

  constructor(key: Buffer) {
    const block = key.length > BLOCK_LENGTH ? sha256(key) : key;
    this.#inner.set(Uint8Array.from(block, (byte) => byte ^ 0x36));
    this.#outer.set(Uint8Array.from(block, (byte) => byte ^ 0x5c));
  }

  /** The buffer to put the next message in. */
  message(capacity: number): Buffer {
    if (capacity > this.#message.length) {
      this.#inner = Buffer.concat([this.#inner], BLOCK_LENGTH + 2 * capacity);
      this.#message = this.#inner.subarray(BLOCK_LENGTH);
    }
    return this.#message;
  }

  /** The MAC of the message's first `length` bytes, in hexadecimal. */
  sign(length: number): string {
    const inner = new Uint8Array(this.#inner.buffer, this.#inner.byteOffset, BLOCK_LENGTH + length);
    this.#signedBytes += inner.length;
    if (this.#signedBytes <= BYTES_WITHOUT_NATIVE) {
      this.#outer.set(sha256(inner), BLOCK_LENGTH);
      return Buffer.from(sha256(this.#outer)).toString("hex");
    }
    this.#native ??= process.getBuiltinModule("node:crypto").hash;
    this.#outer.write(this.#native("sha256", inner, "binary"), BLOCK_LENGTH, "latin1");
    return this.#native("sha256", this.#outer);
  }
}
