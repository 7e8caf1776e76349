import { testPage } from "./page.ts";

testPage("docs/concepts.md", { supervised: true, policy: "extends: [coding]", files: { "notes.txt": "" }, git: true });
