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

const FILES = ["src", "test"]
  .flatMap((top) => readdirSync(top, { recursive: true, encoding: "utf8" }).map((name) => `${top}/${name}`))
  .filter((path) => path.endsWith(".test.ts") && !path.includes("/node_modules/"));

const fakesAnything = (path: string) =>
  /\bvi\s*\.(?!waitFor)|process\.(chdir|env\.\w+ =)/.test(readFileSync(path, "utf8"));

const common = {
  chaiConfig: { truncateThreshold: 600 },
  setupFiles: ["test/support/isolate.ts"],
  testTimeout: 60_000,
  hookTimeout: 120_000,
  // Node 20 optimises code so early that a fifth of a short-lived worker's time goes there. Later ones lack the option.
  execArgv: process.version.startsWith("v20.") ? ["--interrupt-budget=1000000"] : [],
};

/**
 * Loading the source costs more than many tests do, so only a file that fakes something gets a process of its own.
 * Projects run in the order of their names, so the short files come last and keep every worker busy to the end.
 */
export function suiteOf(include: string[], exclude: string[] = []) {
  const files = FILES.filter((path) => picomatch.isMatch(path, include, { ignore: exclude }));
  const nameOf = (path: string) =>
    fakesAnything(path) ? "apart" : picomatch.isMatch(path, ["test/**", ...SLOW]) ? "long" : "short";
  const projects = ["apart", "long", "short"].map((name) => ({
    test: { ...common, name, include: files.filter((path) => nameOf(path) === name), isolate: name === "apart" },
  }));
  return defineConfig({ test: { globalSetup: ["test/support/global-setup.ts"], maxWorkers: 3, projects } });
}

export default suiteOf(["src/**/*.test.ts", "test/**/*.test.ts"]);
