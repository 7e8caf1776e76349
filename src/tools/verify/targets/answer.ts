/** All the text in what a tool gave back, whether that is a string, bytes, a `Response` or an object that holds them. */
export async function textOf(value: unknown, depth = 0): Promise<string> {
  if (value === undefined || value === null || typeof value === "function") return "";
  if (typeof value !== "object") return String(value);
  if (value instanceof Uint8Array) return Buffer.from(value).toString();
  if ("text" in value && typeof value.text === "function") return value.text();
  if (depth > 4) return "";
  const parts = [value instanceof Error ? value.message : "", ...Object.values(value)];
  return (await Promise.all(parts.map((part) => textOf(part, depth + 1)))).filter(Boolean).join("\n");
}
