/** A short file name for any text: its readable end, and a hash of the whole. It need not resist forgery. */
export function fileKey(text: string): string {
  let hash = 0xcbf29ce484222325n;
  for (const byte of Buffer.from(text)) hash = BigInt.asUintN(64, (hash ^ BigInt(byte)) * 0x100000001b3n);
  return `${text.slice(-48).replace(/\W+/g, "_")}-${hash.toString(36)}`;
}
