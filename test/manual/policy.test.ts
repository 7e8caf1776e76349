import { testPage } from "./page.ts";

testPage("docs/policy.md");
testPage("docs/conditions.md");
