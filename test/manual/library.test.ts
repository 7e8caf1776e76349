import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { REPOSITORY } from "../support/world.ts";
import { testPage } from "./page.ts";

testPage("docs/library.md", {
  after: {
    "out/report.txt": (world) => expect(world.read("out/report.txt")).toBe("All is well.\n"),
    "notes.txt": (world) => expect(world.read("notes.txt")).toBe("Hello"),
  },
});

const MODEL = `
import { MockLanguageModelV4 } from "ai/test";
export const model = new MockLanguageModelV4({
  doGenerate: {
    content: [{ type: "tool-call", toolCallId: "1", toolName: "remove", input: '{"path":"main.ts"}' }],
    finishReason: { unified: "tool-calls" },
    usage: { inputTokens: {}, outputTokens: {} },
  },
});`;

testPage("docs/frameworks.md", {
  files: { "model.mjs": MODEL, "main.ts": "" },
  setup(world) {
    for (const name of ["ai", "zod"])
      symlinkSync(join(REPOSITORY, "node_modules", name), join(world.root, "node_modules", name));
  },
  after: { generateText: (world) => expect(world.exists("main.ts")).toBe(true) },
});

testPage("docs/serve.md", {
  programs: ["python3"],
  setup(world) {
    Object.assign(world.env, { PYTHONPATH: join(REPOSITORY, "examples/python"), PYTHONDONTWRITEBYTECODE: "1" });
  },
});
