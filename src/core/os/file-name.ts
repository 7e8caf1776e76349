import { isUtf8 } from "node:buffer";

// A file's name is bytes, and need not be UTF-8. In a string, each byte of such a name that is not ASCII stands as a
// lone surrogate, as in Python's `surrogateescape`. So rules still match its ASCII parts, and JSON stores it whole.

const ESCAPE = 0xdc00;
const ESCAPED = /\p{Surrogate}/u;

/** A name or path as the kernel gave it. `onDisk` gives the same bytes back. */
export function decodeName(bytes: Buffer): string {
  if (isUtf8(bytes)) return bytes.toString();
  const escaped = (name: string): string =>
    name.replace(/[\x80-\xff]/g, (byte) => String.fromCharCode(ESCAPE + byte.charCodeAt(0)));
  return bytes.toString("latin1").replace(/[^/]+/g, (name) => {
    const own = Buffer.from(name, "latin1");
    return isUtf8(own) ? own.toString() : escaped(name);
  });
}

/** A path in the form that a system call takes. */
export function onDisk(path: string): string | Buffer {
  if (!ESCAPED.test(path)) return path;
  const bytesOf = (character: string): Buffer =>
    ESCAPED.test(character) ? Buffer.of(character.charCodeAt(0) - ESCAPE) : Buffer.from(character);
  return Buffer.concat(Array.from(path, bytesOf));
}
