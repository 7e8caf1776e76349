import { testPage } from "./page.ts";

testPage("docs/commands.md", { policy: "extends: [coding]", files: { ".env": "KEY=decoy" } });
