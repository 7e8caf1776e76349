import { testPage } from "./page.ts";

testPage("docs/verify.md", {
  programs: ["bwrap"],
  notRun: { boundaryCases: "test/verify-usage.test.ts runs it, on the mended module" },
});

testPage("docs/probing-tools.md", { programs: ["bwrap"] });

testPage("docs/scenarios.md", { programs: ["bwrap"] });
