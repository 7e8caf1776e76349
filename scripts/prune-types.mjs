// Keeps only the declarations that the package's entry points lead to. The others name packages that users lack.
import { readdirSync, readFileSync, rmdirSync, rmSync, statSync } from "node:fs";
import { dirname, join } from "node:path";

const { exports } = JSON.parse(readFileSync("package.json", "utf8"));
const reached = new Set(Object.values(exports).flatMap(({ types }) => (types ? join(types) : [])));
for (const file of reached) {
  for (const [, path] of readFileSync(file, "utf8").matchAll(/(?:from |import ?\(?)"(\.[^"]*)\.ts"/g)) {
    reached.add(join(dirname(file), `${path}.d.ts`));
  }
}

// In reverse order, a folder comes after its content.
for (const name of readdirSync("dist/types", { recursive: true }).sort().reverse()) {
  const path = join("dist/types", name);
  if (statSync(path).isFile()) {
    if (!reached.has(path)) rmSync(path);
  } else if (readdirSync(path).length === 0) rmdirSync(path);
}
