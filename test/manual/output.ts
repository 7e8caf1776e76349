/** What differs from run to run. Where a page shows one of these, any other of its kind will do. */
const VARYING = [
  /\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?Z?)?/,
  /\b\d\d:\d\d(?::\d\d)?\b/,
  /\b\d+(?:\.\d+)? ?(?:µs|ms|s|seconds?)\b/,
  /(?<=127\.0\.0\.1:)\d+/,
  /just now|\b\d+ minutes? ago/,
];
const ID = /\b(?=[a-z]*\d)(?=\d*[a-z])[a-z\d]{7,}\b/;
const OMITTED = "[...]";

const literal = (text) => text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
/** Columns and line breaks move with the length of a path. */
const squeezed = (text) => text.trim().replace(/\s+/g, " ");

/**
 * Whether `printed` is what a page shows. `ids` maps the page's ids to the real ones, and learns those that are new.
 * `varying` adds patterns, which must have no capturing group.
 */
export function isAsShown(printed, shown, ids = new Map(), varying = []) {
  const kinds = [...varying, ...VARYING];
  const token = new RegExp(
    [` ?${literal(OMITTED)} ?`, ...[...kinds, ID].map(({ source }) => `(${source})`), "[^]"].join("|"),
    "g",
  );
  const fresh = [];
  const pattern = squeezed(shown).replace(token, (text, ...groups) => {
    const kind = kinds.find((_, index) => groups[index] !== undefined);
    if (kind) return `(?:${kind.source})`;
    if (groups[kinds.length] === undefined) return text.includes(OMITTED) ? ".*?" : literal(text);
    if (ids.has(text)) return ids.get(text);
    if (fresh.includes(text)) return `(?:\\${fresh.indexOf(text) + 1})`;
    fresh.push(text);
    return `([a-z\\d]{${text.length}})`;
  });
  const match = new RegExp(`^${pattern}$`).exec(squeezed(printed));
  if (match) for (const [index, id] of fresh.entries()) ids.set(id, match[index + 1]);
  return match !== null;
}
