import { expect, test } from "vitest";
import { expectVerdicts, testPipeline } from "../../../test/support/pipeline.ts";
import { Undoing } from "../../ui/review/undoing.ts";

const CODING = "extends: [coding]";

test.each([
  ["merge other", "merge --abo"],
  ["rebase other", "rebase --skip"],
  ["cherry-pick other", "cherry-pick --abort"],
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

test("a command that prints binary files too reads the files of the commits that it shows", async () => {
  const files = { "app/.env": "KEY=gone\n", "src/a": "one\n" };
  const { world, verdict } = await testPipeline(CODING, { files, git: true });
  world.git("rm", "app/.env");
  world.git("commit", "-m", "second");
  world.write("src/a", "two\n");
  world.git("commit", "-am", "third");
  const git = (...lines) => lines.map((line) => `shell git ${line}`);
  expectVerdicts(verdict, {
    deny: [
      ...git("log -p --text", "log -pa -2", "log --binary", "log -pa -1 --skip 1", "show -a HEAD~", "show -a -2"),
      ...git("diff --text HEAD~2", "diff --binary HEAD~2..HEAD", "diff -aR HEAD~..HEAD~2", "diff-tree -pa HEAD~"),
      ...git("format-patch HEAD~2", "reflog -p --text", "grep -a KEY HEAD~2", "archive --format tar HEAD~2"),
      ...git("-C src log -pa", "checkout HEAD~ && git show -a", "show -a $(git rev-parse HEAD~)"),
    ],
    allow: [
      ...git("log -p", "log -pa -1", "log -pa -n 1", "log -pa src", "log -pa -- . ':!app'", "show --text"),
      ...git("diff --binary", "diff --binary --cached", "diff -a HEAD~", "format-patch -1", "format-patch HEAD~"),
      ...git("diff --binary --diff-filter=M", "format-patch -n -s --subject-prefix=x HEAD~", "stash show --binary"),
      ...git("log -a --oneline", "grep -a KEY HEAD", "grep -a KEY HEAD~2 -- src", "archive HEAD"),
    ],
  });
});
