// Addressing one value inside a situation, such as `input.items[0].price` or `calls[1].result.total`.

export type Path = readonly (string | number)[];

/** In a condition's path, the step into each item of a list. */
export const EACH = "*";

export function isRecord(value: unknown): value is Readonly<Record<string, unknown>> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

export function valueAt(root: unknown, path: Path): unknown {
  return path.reduce(
    (value: unknown, key) => (isRecord(value) || Array.isArray(value) ? Reflect.get(value, key) : undefined),
    root,
  );
}

/** A copy with that one value changed, or with `undefined` taken out. */
export function withValue<T>(root: T, [key, ...deeper]: Path, value: unknown): T {
  if (key === undefined) return value as T;
  const inner = withValue(valueAt(root, [key]), deeper, value);
  if (typeof key === "number") {
    return (Array.isArray(root) ? root : []).toSpliced(key, 1, ...(inner === undefined ? [] : [inner])) as T;
  }
  const entries = Object.entries({ ...(isRecord(root) ? root : {}), [key]: inner });
  return Object.fromEntries(entries.filter(([, each]) => each !== undefined)) as T;
}

/** A copy with every occurrence of one value replaced. */
export function replaced<T>(root: T, old: unknown, value: unknown): T {
  return JSON.parse(JSON.stringify(root), (key, each) => (each === old && key !== "tool" ? value : each));
}

/** The path of each value in and below `path`, containers first. */
export function pathsIn(root: unknown, path: Path): Path[] {
  const value = valueAt(root, path);
  const keys = Array.isArray(value) ? [...value.keys()] : isRecord(value) ? Object.keys(value) : [];
  return value === undefined ? [] : [path, ...keys.flatMap((key) => pathsIn(root, [...path, key]))];
}

/** The places that a condition's path stands for. Where a list is missing or empty, that of its first item. */
export function placesOf(root: unknown, pattern: Path, start: Path = []): Path[] {
  const [key, ...deeper] = pattern;
  if (key === undefined) return [start];
  const value = valueAt(root, start);
  if (key !== EACH) return placesOf(root, deeper, [...start, key]);
  if (isRecord(value)) return Object.keys(value).flatMap((name) => placesOf(root, deeper, [...start, name]));
  const indexes = Array.isArray(value) && value.length > 0 ? [...value.keys()] : [0];
  return indexes.flatMap((index) => placesOf(root, deeper, [...start, index]));
}

/** The same for a list and for its items, whether the path is a condition's or a value's. */
export function keyOf(path: Path): string {
  return path.filter((key) => typeof key === "string" && key !== EACH).join(".");
}
