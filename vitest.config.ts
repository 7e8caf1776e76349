import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    chaiConfig: { truncateThreshold: 600 },
    include: ["src/**/*.test.ts", "test/**/*.test.ts"],
    globalSetup: ["test/support/caches.ts"],
    setupFiles: ["test/support/isolate.ts"],
    testTimeout: 60_000,
    hookTimeout: 120_000,
    maxWorkers: 3,
    // Node 20 optimises code so early that a fifth of a short-lived worker's time goes there. Later ones lack the option.
    execArgv: process.version.startsWith("v20.") ? ["--interrupt-budget=1000000"] : [],
  },
});
