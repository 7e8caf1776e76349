import { expect, test } from "vitest";
import { testPipeline } from "../../../test/support/pipeline.ts";
import { Undoing } from "../../ui/review/undoing.ts";

const CODING = "extends: [coding]";

test.each([
  ["merge other", "merge --abort"],
  ["rebase other", "rebase --skip"],
  ["cherry-pick other", "cherry-pick --abo"],
  ["am -3 ../other.patch", "am --abort"],
])("after git %s, git %s is not asked about, and undo has the resolved conflict", async (start, end) => {
  const { world, pipeline } = await testPipeline(CODING, { files: { a: "base\n" }, git: true });
  world.git("switch", "-c", "other");
  world.write("a", "theirs\n");
  world.git("commit", "-am", "theirs");
  world.write("../other.patch", world.git("format-patch", "-1", "--stdout"));
  world.git("switch", "main");
  world.write("a", "ours\n");
  world.git("commit", "-am", "ours");
  expect(() => world.git(...start.split(" "))).toThrow();
  world.write("a", "resolved\n");
  world.git("add", "a");

  const permit = await pipeline.admit({ op: "shell", target: `git ${end}` });
  world.git(...end.split(" "));
  permit.done();
  expect(world.read("a")).not.toBe("resolved\n");
  const undoing = new Undoing(world.env);
  await undoing.undo(await undoing.latest(world.project));
  expect(world.read("a")).toBe("resolved\n");
});
