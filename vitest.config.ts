import { readdirSync, readFileSync } from "node:fs";
import picomatch from "picomatch";
import { defineConfig } from "vitest/config";

/** Tests beside the source that take over a few seconds, by their last folder and name, wherever that folder lies. */
export const SLOW = [
  "core/{sandbox,supervisor,snapshot,run}/**/*",
  "diff/diff",
  "hosts/{commands,hook}",
  "verify/{defences,flaws}",
  "resolve",
].map((name) => `src/**/${name}.test.ts`);

/** Loading the source costs more than most of these tests do. One that fakes anything gets a process of its own. */
const SHARING = readdirSync("src", { recursive: true, encoding: "utf8" })
  .map((name) => `src/${name}`)
  .filter((path) => picomatch.isMatch(path, "**/*.test.ts", { ignore: SLOW }))
  .filter((path) => !/\bvi\b|process\.(chdir|env\.\w+ =)/.test(readFileSync(path, "utf8")));

const common = {
  chaiConfig: { truncateThreshold: 600 },
  setupFiles: ["test/support/isolate.ts"],
  testTimeout: 60_000,
  hookTimeout: 120_000,
  // Node 20 optimises code so early that a fifth of a short-lived worker's time goes there. Later ones lack the option.
  execArgv: process.version.startsWith("v20.") ? ["--interrupt-budget=1000000"] : [],
};

/** Projects run in the order of their names, so the short files come last and keep every worker busy to the end. */
export function suiteOf(include: string[], exclude: string[] = []) {
  return defineConfig({
    test: {
      globalSetup: ["test/support/caches.ts"],
      maxWorkers: 3,
      projects: [
        { test: { ...common, name: "apart", include, exclude: [...exclude, ...SHARING, "**/node_modules"] } },
        { test: { ...common, name: "together", include: SHARING, isolate: false } },
      ],
    },
  });
}

export default suiteOf(["src/**/*.test.ts", "test/**/*.test.ts"]);
