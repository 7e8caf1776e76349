// Installs the locked dependencies of the project, and of each folder named, unless they are up to date.
import { execFileSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";

const root = join(import.meta.dirname, "..");
const packagesIn = (lockfile) => Object.entries(JSON.parse(readFileSync(lockfile, "utf8")).packages);

function isInstalled(folder) {
  const installedLock = join(folder, "node_modules/.package-lock.json");
  if (!existsSync(installedLock)) return false;
  const installed = new Map(packagesIn(installedLock));
  return packagesIn(join(folder, "package-lock.json")).every(
    ([path, wanted]) => path === "" || wanted.optional || installed.get(path)?.version === wanted.version,
  );
}

for (const name of [".", ...process.argv.slice(2)]) {
  const folder = join(root, name);
  // The project's own install script is the build, which the caller runs anyway.
  const flags = name === "." ? ["--ignore-scripts"] : [];
  if (!isInstalled(folder)) {
    execFileSync("npm", ["ci", "--include=dev", "--loglevel=error", ...flags], { cwd: folder, stdio: "inherit" });
  }
}
