/** A name that is safe in any file system and stands for one text. */
export function fileNameFor(text: string): string {
  return process.getBuiltinModule("node:crypto").hash("sha256", text).slice(0, 32);
}
