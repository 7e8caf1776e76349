import { expect, test } from "vitest";
import { isBookkeeping, isScratchName } from "./scratch.ts";

test("a made-up name is scratch, and one that somebody chose is not", () => {
  const scratch = [
    "9f86d081884c7d659a2feaa0c55ad015",
    "upload-123e4567-e89b-12d3-a456-426614174000.json",
    "junit4821937465012837465.xml",
    "tmp.k3JdQ1xZpa",
    "sed8hQ2ab",
    "server.pid",
  ];
  const chosen = ["report.csv", "out", "build-2025-01-31.log", "testResults.xml", "README", "dump.20250131120000.sql"];
  expect([...scratch, ...chosen].filter(isScratchName)).toEqual(scratch);
});

test("caches, logs and telemetry are bookkeeping, and settings and data are not", () => {
  const kept = [".tool/_logs/1", ".config/tool/telemetry.json", "tool-compile-cache/a", ".t/GPUCache/0", ".t_history"];
  const wanted = [".tool/login.json", ".config/catalog/config", ".tool/bin/ccache", "data/input.csv", ".tool/state"];
  expect([...kept, ...wanted].filter(isBookkeeping)).toEqual(kept);
});
