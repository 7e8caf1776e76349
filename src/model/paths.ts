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
