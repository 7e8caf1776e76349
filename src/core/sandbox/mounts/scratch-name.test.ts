import { expect, test } from "vitest";
import { isScratchName } from "./scratch-name.ts";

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
