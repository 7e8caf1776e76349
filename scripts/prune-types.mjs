// Keeps only the declarations that the package's entry points lead to. The others name packages that users lack.
import { readdirSync, readFileSync, rmdirSync, rmSync, statSync } from "node:fs";
import { dirname, join } from "node:path";

const { exports, dependencies, peerDependencies } = JSON.parse(readFileSync("package.json", "utf8"));
const reached = new Set(Object.values(exports).flatMap(({ types }) => (types ? join(types) : [])));
const installed = ["node:", ...Object.keys({ ...dependencies, ...peerDependencies })];
for (const file of reached) {
  for (const [, path] of readFileSync(file, "utf8")
    .replace(/\/\*.*?\*\//gs, "")
    .matchAll(/(?:from |import ?\(?)"([^"]*)"/g)) {
    if (path.startsWith(".")) reached.add(join(dirname(file), path.replace(/\.ts$/, ".d.ts")));
    else if (!installed.some((name) => path.startsWith(name)))
      throw new Error(`${file} names ${path}, which users lack.`);
  }
}

// In reverse order, a folder comes after its content.
for (const name of readdirSync("dist/types", { recursive: true }).sort().reverse()) {
  const path = join("dist/types", name);
  if (statSync(path).isFile()) {
    if (!reached.has(path)) rmSync(path);
  } else if (readdirSync(path).length === 0) rmdirSync(path);
}
