import { expect, it } from "vitest";
import { birthIdentity, stateAcrossRestarts, stateApartFromEntries, stateIdentity } from "./identity.ts";

const statsOf = (kind) => ({
  ...{ dev: 1, ino: 2, size: 3, mtimeMs: 4.5, ctimeMs: 6, birthtimeMs: 7 },
  isFile: () => kind === "file",
  isSymbolicLink: () => kind === "link",
});

it("keeps the spelling that stored ids, approvals and caches were made with", () => {
  const file = statsOf("file");
  expect([birthIdentity(file), stateIdentity(file), stateAcrossRestarts(file)]).toEqual(["2 7", "1:2 3 6", [2, 3, 6]]);
  const entries = [file, statsOf("link"), statsOf("folder"), undefined];
  expect(entries.map(stateApartFromEntries)).toEqual(["2:3:4.5:6", "2:3:4.5:6", "2", "absent"]);
});
