import { Transform } from "node:stream";
import type { Replacer } from "../../secrets/replacer.ts";

const FINAL = 0x80;
const CONTROL = 0x08;
const LARGEST_MESSAGE = 1 << 27;

/** Masks the frames that a WebSocket server sends. A message is passed on whole, as a value may span its frames. */
export function maskingFrames(mask: Replacer): Transform {
  let unread: Buffer[] = [];
  let [unreadBytes, wantedBytes] = [0, 2];
  let message: { readonly opcode: number; readonly parts: Buffer[]; bytes: number } | undefined;

  function take(first: number, payload: Buffer): Buffer | undefined {
    // A control frame may come between the frames of a message, and is limited in length.
    if (first & CONTROL) return frame(first, mask.inBytes(payload).subarray(0, 125));
    message ??= { opcode: first & 0x0f, parts: [], bytes: 0 };
    message.parts.push(payload);
    message.bytes += payload.length;
    if (!(first & FINAL)) return undefined;
    const { opcode, parts } = message;
    message = undefined;
    return frame(FINAL | opcode, mask.inBytes(Buffer.concat(parts)));
  }

  return new Transform({
    transform(chunk: Buffer, _encoding, done) {
      unread.push(chunk);
      unreadBytes += chunk.length;
      while (unreadBytes >= wantedBytes) {
        const bytes = unread.length === 1 ? (unread[0] as Buffer) : Buffer.concat(unread);
        const [first = 0, second = 0] = bytes;
        const start = second === 127 ? 10 : second === 126 ? 4 : 2;
        const end = bytes.length < start ? start : start + lengthIn(bytes, second);
        const isScrambled = first & 0x70 || second & 0x80;
        if (isScrambled || end + (message?.bytes ?? 0) > LARGEST_MESSAGE)
          return done(new Error("A WebSocket message cannot be searched for secrets."));
        const isWhole = bytes.length >= end;
        const ready = isWhole ? take(first, bytes.subarray(start, end)) : undefined;
        if (ready) this.push(ready);
        const rest = isWhole ? bytes.subarray(end) : bytes;
        [unread, unreadBytes, wantedBytes] = [[rest], rest.length, isWhole ? 2 : end];
      }
      done();
    },
  });
}

function lengthIn(bytes: Buffer, second: number): number {
  if (second === 127) return Number(bytes.readBigUInt64BE(2));
  return second === 126 ? bytes.readUInt16BE(2) : second;
}

function frame(first: number, payload: Buffer): Buffer {
  const { length } = payload;
  const [second, extra] = length < 126 ? [length, 0] : length < 1 << 16 ? [126, 2] : [127, 8];
  const head = Buffer.alloc(2 + extra);
  head.set([first, second]);
  if (extra === 2) head.writeUInt16BE(length, 2);
  if (extra === 8) head.writeBigUInt64BE(BigInt(length), 2);
  return Buffer.concat([head, payload]);
}
