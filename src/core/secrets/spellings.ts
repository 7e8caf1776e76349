import { unlessThrown } from "../model/errors.ts";

/** Shorter pieces of base 64 would turn up by chance. */
const SHORTEST_ENCODED = 10;

/** A value as programs repeat it: as it is, in JSON and in a URL. */
export function spellingsOf(value: string): string[] {
  if (/^[\w.-]+$/.test(value)) return [value];
  const json = JSON.stringify(value).slice(1, -1);
  const url = unlessThrown(() => encodeURIComponent(value)) ?? value;
  const strictUrl = url.replace(/[!'()*]/g, (sign) => `%${sign.charCodeAt(0).toString(16).toUpperCase()}`);
  const escaped = (signs: RegExp): string =>
    json.replace(signs, (sign) => `\\u${sign.charCodeAt(0).toString(16).padStart(4, "0")}`);
  return [
    value,
    // As JavaScript, Python, Go and PHP write JSON.
    ...[json, escaped(/[^ -~]/g), escaped(/[<>&]/g), json.replaceAll("/", "\\/")],
    ...[url, url.replaceAll("%3A", ":"), strictUrl, strictUrl.replaceAll("%20", "+"), strictUrl.replaceAll("%2F", "/")],
  ];
}

/** A value at each offset inside base 64. */
export function base64SpellingsOf(value: string): string[] {
  const encoded = [0, 1, 2].map((offset) => {
    const bytes = Buffer.from(" ".repeat(offset) + value);
    return bytes.toString("base64").slice(Math.ceil((offset * 4) / 3), Math.floor((bytes.length * 4) / 3));
  });
  return encoded.filter((spelling) => spelling.length >= SHORTEST_ENCODED);
}
