import { lstatSync, readdirSync, statSync } from "node:fs";

/**
 * The regular files that some process holds open for writing, each as "dev:ino". Processes that this user may not
 * look into are missed, as is a file that is only mapped. Empty off Linux.
 */
export function filesOpenForWriting(procFolder = "/proc"): Set<string> {
  const files = new Set<string>();
  if (process.platform !== "linux") return files;
  for (const pid of numbersIn(procFolder)) {
    for (const descriptor of numbersIn(`${procFolder}/${pid}/fd`)) {
      const link = `${procFolder}/${pid}/fd/${descriptor}`;
      try {
        // The link's own mode shows how the file was opened.
        const stats = lstatSync(link).mode & 0o200 ? statSync(link) : undefined;
        if (stats?.isFile()) files.add(`${stats.dev}:${stats.ino}`);
      } catch {
        // It has been closed since.
      }
    }
  }
  return files;
}

function numbersIn(folder: string): string[] {
  try {
    return readdirSync(folder).filter((name) => /^\d+$/.test(name));
  } catch {
    return [];
  }
}
