/** 64 bits, in two halves. It is quick and loads nothing, but could be forged. */
export function quickHash(text: string): [high: number, low: number] {
  let low = 0x811c9dc5;
  let high = 0x1505;
  for (let index = 0; index < text.length; index++) {
    const code = text.charCodeAt(index);
    low = Math.imul(low ^ code, 0x01000193);
    high = Math.imul(high ^ code, 0x5bd1e995) ^ (high >>> 15);
  }
  return [high >>> 0, low >>> 0];
}

/** A short file name for a path: its readable end, and its `quickHash`. */
export function fileKey(text: string): string {
  const [high, low] = quickHash(text);
  return `${text.slice(-48).replace(/\W+/g, "_")}-${high.toString(36)}-${low.toString(36)}`;
}

/** A file name for a text that is secret, or that an agent could choose. It loads `node:crypto`. */
export function secureFileKey(text: string): string {
  return process.getBuiltinModule("node:crypto").hash("sha256", text).slice(0, 32);
}
