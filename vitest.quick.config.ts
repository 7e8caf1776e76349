import { SLOW, suiteOf } from "./vitest.config.ts";

export default suiteOf(["src/**/*.test.ts", "test/{docs,check}.test.ts", "test/shell/reports.test.ts"], SLOW);
