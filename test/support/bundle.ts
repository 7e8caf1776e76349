import { rmSync } from "node:fs";
import { basename, join } from "node:path";
import { buildSync } from "esbuild";
import { REPOSITORY } from "./world.ts";

const made = new Set();

/** Gives a TypeScript program as plain JavaScript, which starts a second or two sooner than under `tsx`. */
export function bundled(entry) {
  const name = basename(entry, ".ts");
  // There it finds the packages that it imports.
  const outdir = join(REPOSITORY, "node_modules/.cache/ambit-tests", name);
  if (!made.has(entry)) {
    rmSync(outdir, { recursive: true, force: true });
    buildSync({
      entryPoints: [entry],
      outdir,
      outExtension: { ".js": ".mjs" },
      bundle: true,
      splitting: true,
      platform: "node",
      format: "esm",
      packages: "external",
      sourcemap: true,
      sourcesContent: false,
      // From this folder both the source and the tests' helpers find the repository.
      define: {
        "import.meta.dirname": JSON.stringify(import.meta.dirname),
        "import.meta.filename": JSON.stringify(import.meta.filename),
      },
    });
    made.add(entry);
  }
  return join(outdir, `${name}.mjs`);
}
