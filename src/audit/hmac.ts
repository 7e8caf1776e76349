const BLOCK_LENGTH = 64;
const DIGEST_LENGTH = 32;
const FIRST_CAPACITY = 2048;

/**
 * HMAC-SHA-256 (RFC 2104) over a buffer that is used again. `createHmac` gives the same result at twice the cost,
 * as it makes an object and prepares the key for each message.
 */
export class Hmac {
  readonly #hash = process.getBuiltinModule("node:crypto").hash;
  /** The padded key, then the message. */
  #inner: Buffer = Buffer.alloc(BLOCK_LENGTH + FIRST_CAPACITY, 0x36);
  #message: Buffer = this.#inner.subarray(BLOCK_LENGTH);
  /** The padded key, then the inner digest. */
  readonly #outer = Buffer.alloc(BLOCK_LENGTH + DIGEST_LENGTH, 0x5c);

  constructor(key: Buffer) {
    const block = key.length > BLOCK_LENGTH ? this.#hash("sha256", key, "buffer") : key;
    block.forEach((byte, index) => {
      this.#inner[index] = byte ^ 0x36;
      this.#outer[index] = byte ^ 0x5c;
    });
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
    const inner = this.#hash("sha256", this.#inner.subarray(0, BLOCK_LENGTH + length), "binary");
    this.#outer.write(inner, BLOCK_LENGTH, "binary");
    return this.#hash("sha256", this.#outer);
  }
}
