import { chmodSync, utimesSync } from "node:fs";
import { expect, it } from "vitest";
import { testWorld } from "../../../test/support/world.ts";
import { uncommittedFiles } from "./finder.ts";

it("lists changed, staged and untracked files, but not clean or ignored ones", () => {
  const world = testWorld({
    git: true,
    files: { clean: "", "a b": "", "dir/staged": "", ignored: "", ".gitignore": "ignored" },
  });
  for (const name of ["a b", "dir/staged", "new/名前"]) world.write(name, "new");
  world.git("add", "dir");
  expect(uncommittedFiles(world.path("dir"), world.env)).toEqual(
    new Set(["a b", "dir/staged", "new/名前"].map(world.path)),
  );
});

it("has no answer outside a repository", () => {
  const world = testWorld();
  expect(uncommittedFiles(world.project, world.env)).toBeUndefined();
});

it.each(["core.fsmonitor", "filter.x.clean"])("does not run what %s names, though git status does", (key) => {
  const world = testWorld({ git: true, files: { a: "same", ".gitattributes": "a filter=x" } });
  world.write("~/program", `#!/bin/sh\ntouch '${world.path("~/ran")}'\n`);
  chmodSync(world.path("~/program"), 0o755);
  world.git("config", key, world.path("~/program"));
  utimesSync(world.path("a"), 1, 1);

  expect(uncommittedFiles(world.project, world.env)).toEqual(new Set());
  expect(world.exists("~/ran")).toBe(false);
  world.git("status");
  expect(world.exists("~/ran")).toBe(true);
});
