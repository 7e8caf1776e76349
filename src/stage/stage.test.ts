import fs from "node:fs";
import { syncBuiltinESMExports } from "node:module";
import { expect, onTestFinished, test, vi } from "vitest";
import { testWorld } from "../../test/support/world.ts";
import { openStage } from "./stage.ts";

test("a stage that cannot be opened on a full disk leaves no folder, mark or descriptor", async () => {
  const { state, project } = testWorld();
  const write = vi.spyOn(fs, "writeFileSync").mockImplementationOnce(() => {
    throw new Error("ENOSPC");
  });
  syncBuiltinESMExports();
  onTestFinished(() => {
    write.mockRestore();
    syncBuiltinESMExports();
  });
  await expect(openStage(state, { project, roots: [project] })).rejects.toThrow("ENOSPC");
  expect(() => fs.fstatSync(write.mock.calls[0][0])).toThrow("EBADF");
  expect(["runs", "open"].flatMap((name) => fs.readdirSync(`${state}/stages/${name}`))).toEqual([]);
});
