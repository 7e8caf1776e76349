import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    chaiConfig: { truncateThreshold: 600 },
    include: ["src/**/*.test.ts", "test/**/*.test.ts"],
    globalSetup: ["test/support/caches.ts"],
    setupFiles: ["test/support/isolate.ts"],
    testTimeout: 60_000,
    hookTimeout: 120_000,
    maxWorkers: 2,
  },
});
