/** A JSON object from another program. Nothing is known about its values. */
export type Fields = Readonly<Record<string, unknown>>;

export function isFields(value: unknown): value is Fields {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** An object as JSON has them, and no instance of a class. It may come from another realm. */
export function isPlainObject(value: unknown): value is Fields {
  if (typeof value !== "object" || value === null) return false;
  const prototype: unknown = Object.getPrototypeOf(value);
  return (
    prototype === null ||
    prototype === Object.prototype ||
    (Object.getPrototypeOf(prototype) === null && (prototype as object).constructor?.name === "Object")
  );
}

/** A deep copy of the plain data in a value, with each getter read once. All else in it is shared. */
export function snapshotOf<T>(value: T, copies = new Map<unknown, unknown>()): T {
  if (value instanceof Date) return new Date(value) as T;
  if (!isPlainObject(value) && !Array.isArray(value)) return value;
  if (copies.has(value)) return copies.get(value) as T;
  // Spreading makes `__proto__` a key of the copy's own, so that assigning to it below sets no prototype.
  const copy = (Array.isArray(value) ? [...value] : { ...value }) as Record<string, unknown>;
  copies.set(value, copy);
  for (const key of Object.keys(copy)) if (typeof copy[key] === "object") copy[key] = snapshotOf(copy[key], copies);
  return copy as T;
}

/** JSON that does not depend on the order of keys, which a database may change. */
export function stableJson(value: unknown, sortsKeys = true): string {
  return JSON.stringify(value, (_key, each: unknown) => {
    if (typeof each === "bigint") return `${each}`;
    if (!sortsKeys || !isPlainObject(each)) return each;
    return Object.fromEntries(Object.entries(each).sort(([a], [b]) => (a < b ? -1 : 1)));
  });
}

/** The value if it is an object, else an empty one. */
export function fieldsOf(value: unknown): Fields {
  return isFields(value) ? value : {};
}

export function nonEmptyText(value: unknown): string | undefined {
  return typeof value === "string" && value !== "" ? value : undefined;
}
