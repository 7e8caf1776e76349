// Bundles the library (ES modules) and the command (one CommonJS file, which V8 can cache), and writes the schema.
import { existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { isBuiltin } from "node:module";
import { basename } from "node:path";
import { build } from "esbuild";
import { noticesFor } from "./notices.mjs";

const manifest = JSON.parse(readFileSync("package.json", "utf8"));
const common = { bundle: true, platform: "node", target: "node20.19", logLevel: "warning", metafile: true };

/** Small libraries on the way of every call: finding them on disk would cost more than running them. */
const INLINED = ["brace-expansion", "fastest-levenshtein", "ignore", "ipaddr.js", "unbash", "valibot"];
/** The same for all but the hook, which seldom parses a file and would load these at every call. */
const PARSERS = ["jsonc-parser", "smol-toml", "yaml"];
/** What a user has installed. Any other package that the source imports is a dev dependency, and is bundled. */
const dependencies = Object.keys({
  ...manifest.dependencies,
  ...manifest.optionalDependencies,
  ...manifest.peerDependencies,
});

/** Large and seldom used, so every bundle loads one shared copy on demand. */
const MCP_CLIENT = ["@modelcontextprotocol/client", "@modelcontextprotocol/client/stdio"];
const sharedMcpClient = {
  name: "shared-mcp-client",
  setup(bundler) {
    // This path holds from `dist/`, and from `bin/`, whose `require` the command's bundles are given.
    bundler.onResolve({ filter: /^@modelcontextprotocol\/client/ }, ({ path }) =>
      MCP_CLIENT.includes(path) ? { path: "../dist/mcp-client.cjs", external: true } : undefined,
    );
  },
};

/** The same for the X.509 library, with the one file that uses it. */
const sharedCertificates = {
  name: "shared-certificates",
  setup(bundler) {
    bundler.onResolve({ filter: /^\.\/certificates\.ts$/ }, () => ({
      path: "../dist/certificates.cjs",
      external: true,
    }));
  },
};

/** An ES module has no `require`, with which an inlined library asks for Node's own modules. */
const requiredBuiltIns = {
  name: "required-built-ins",
  setup(bundler) {
    bundler.onResolve({ filter: /^[a-z]/ }, ({ path, kind }) =>
      kind === "require-call" && isBuiltin(path) ? { path, namespace: "built-in" } : undefined,
    );
    bundler.onLoad({ filter: /./, namespace: "built-in" }, ({ path }) => ({
      contents: `module.exports = process.getBuiltinModule("${path}");`,
    }));
  },
};

/** What `onDemand` loads: each of the manifest's `imports` that is named here is one library in a file of its own. */
const ON_DEMAND = { "#cel": "@marcbachmann/cel-js", "#re2": "re2js", "#mcp-server": "@modelcontextprotocol/server" };

const libraryEntries = Object.values(manifest.exports)
  .filter((entry) => entry.types)
  .map((entry) => ({
    in: entry.types.replace("./dist/types", "src").replace(/\.d\.ts$/, ".ts"),
    out: basename(entry.default, ".js"),
  }))
  .filter((entry) => existsSync(entry.in));

/** `*.main.ts` is a program that runs in a process of its own; `*.browser.ts` runs in a page. */
const sources = readdirSync("src", { recursive: true });
const entriesEnding = (suffix) =>
  sources.filter((path) => path.endsWith(suffix)).map((path) => ({ in: `src/${path}`, out: basename(path, suffix) }));

const buildPrograms = (isChosen, inlined) =>
  build({
    ...common,
    entryPoints: entriesEnding(".main.ts").filter(({ out }) => isChosen(out)),
    outdir: "dist",
    outExtension: { ".js": ".cjs" },
    format: "cjs",
    external: dependencies.filter((name) => !inlined.includes(name)),
    // The usual entry of this package requires its files in a way that no bundler can follow.
    alias: inlined.includes("jsonc-parser") ? { "jsonc-parser": "jsonc-parser/lib/esm/main.js" } : {},
    plugins: [sharedMcpClient, sharedCertificates],
    minify: true,
    // A script from V8's code cache cannot use `import()`.
    supported: { "dynamic-import": false },
    define: { "import.meta.dirname": "__dirname", "import.meta.filename": "__filename" },
  });

rmSync("dist", { recursive: true, force: true });
const results = await Promise.all([
  build({
    ...common,
    entryPoints: libraryEntries,
    outdir: "dist",
    format: "esm",
    splitting: true,
    external: dependencies.filter((name) => ![...INLINED, "yaml"].includes(name)),
    plugins: [sharedMcpClient, sharedCertificates, requiredBuiltIns],
  }),
  buildPrograms((name) => name === "hook", INLINED),
  buildPrograms((name) => name !== "hook", [...INLINED, ...PARSERS]),
  build({
    ...common,
    platform: "browser",
    target: "es2022",
    minify: true,
    entryPoints: entriesEnding(".browser.ts"),
    outdir: "dist/browser",
  }),
  build({
    ...common,
    stdin: { contents: MCP_CLIENT.map((name) => `export * from "${name}";`).join(""), resolveDir: "." },
    outfile: "dist/mcp-client.cjs",
    format: "cjs",
  }),
  build({
    ...common,
    entryPoints: ["src/core/sandbox/net/certificates.ts"],
    outfile: "dist/certificates.cjs",
    format: "cjs",
  }),
  ...Object.entries(ON_DEMAND).map(([name, library]) =>
    build({
      ...common,
      entryPoints: [library],
      outfile: manifest.imports[name],
      format: "cjs",
      minifyWhitespace: true,
    }),
  ),
]);
writeFileSync("dist/THIRD-PARTY-NOTICES.txt", `${noticesFor(results)}\n`);

// Where these lie beside Ambit in a project's node_modules, they are protected as its code.
const installed = Object.entries(JSON.parse(readFileSync("package-lock.json", "utf8")).packages);
const runtimeNames = installed
  .filter(([path, { dev, devOptional }]) => path !== "" && !dev && !devOptional)
  .map(([path]) => path.split("node_modules/").at(-1));
writeFileSync("dist/dependencies.json", JSON.stringify([...new Set(runtimeNames)]));

await build({
  ...common,
  entryPoints: ["src/core/policy/json-schema.ts"],
  outfile: "dist/json-schema.js",
  format: "esm",
  packages: "external",
});
const { jsonSchema } = await import("../dist/json-schema.js");
writeFileSync("dist/schema.json", `${JSON.stringify(jsonSchema(), null, 2)}\n`);
rmSync("dist/json-schema.js");
