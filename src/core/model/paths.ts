/** Whether `path` is `folder` or lies below it. Both are absolute and normal. */
export function isWithin(path: string, folder: string): boolean {
  if (folder === "/") return true;
  return path.startsWith(folder) && (path.length === folder.length || path[folder.length] === "/");
}

/** Joins without normalising, because `link/..` is not the folder that holds `link`. */
export function startingFrom(folder: string, path: string): string {
  if (path.startsWith("/")) return path;
  return folder === "/" ? `/${path}` : `${folder}/${path}`;
}

/** An absolute and normal path, then each folder above it. */
export function* selfAndAbove(path: string): Generator<string> {
  for (let end = path.length; end > 1; end = path.lastIndexOf("/", end - 1)) yield path.slice(0, end);
  yield "/";
}

/** Writes `name` for `folder` in a text, and leaves a sibling such as `app-private` beside `app` as it is. */
export function withFolderAs(text: string, folder: string, name: string): string {
  return text.replaceAll(folder, (_, at: number) =>
    /^\.?[\p{L}\p{N}_-]/u.test(text.slice(at + folder.length)) ? folder : name,
  );
}

export function startsAtHome(path: string): boolean {
  return path === "~" || path.startsWith("~/");
}

/** The hidden entries of a home folder are where tools keep their state. The others are the person's own work. */
export function isToolsPart(path: string, home: string): boolean {
  return path.startsWith(`${home}/.`);
}

export function isWithinAny(path: string, folders: readonly string[]): boolean {
  return folders.some((folder) => isWithin(path, folder));
}

/** Like `isWithinAny`, for many folders. */
export function isAtOrBelow(path: string, folders: ReadonlySet<string>): boolean {
  for (const each of selfAndAbove(path)) if (folders.has(each)) return true;
  return false;
}

/** Drops each path that lies within another. */
export function outermost(paths: readonly string[]): string[] {
  const all = new Set(paths);
  return [...all].filter((path) => path === "/" || !isAtOrBelow(path.slice(0, path.lastIndexOf("/")), all));
}
