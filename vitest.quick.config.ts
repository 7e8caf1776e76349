import { defineConfig } from "vitest/config";
import whole from "./vitest.config.ts";

/** Tests beside the source that take over a few seconds, by their last folder and name, wherever that folder lies. */
const SLOW = [
  "core/{sandbox,supervisor,snapshot,run}/**/*",
  "diff/diff",
  "hosts/{commands,hook}",
  "verify/{defences,flaws}",
  "resolve",
];

export default defineConfig({
  test: {
    ...whole.test,
    include: ["src/**/*.test.ts", "test/{docs,check}.test.ts", "test/shell/reports.test.ts"],
    exclude: SLOW.map((name) => `src/**/${name}.test.ts`),
  },
});
