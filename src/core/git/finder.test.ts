import { expect, it } from "vitest";
import { testWorld } from "../../../test/support/world.ts";
import { claimedMainWorkTree, findRepository, verifiedMainWorkTree } from "./finder.ts";

it("follows any .git file as git does, but verifies only the one that git's record points back at", () => {
  const world = testWorld({ git: true });
  world.git("worktree", "add", world.path("~/linked"));
  world.write("~/copied/.git", "gitdir: ../project/.git/worktrees/linked\r\n");
  const answers = (top) => [findRepository(top, {}).gitFolder, claimedMainWorkTree(top), verifiedMainWorkTree(top)];
  const record = world.path(".git/worktrees/linked");

  expect(answers(world.path("~/linked"))).toEqual([record, world.project, world.project]);
  expect(answers(world.path("~/copied"))).toEqual([record, world.project, undefined]);
  expect(answers(world.project)).toEqual([world.path(".git"), undefined, undefined]);
});
