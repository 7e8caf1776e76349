import { chmodSync } from "node:fs";
import { afterAll, describe, expect, it, onTestFinished } from "vitest";
import { exampleWorld, summaryIn } from "../../../../../test/support/effects.ts";

describe("in a repository with a stash, an unstaged, a staged and an untracked file", () => {
  const world = exampleWorld();
  afterAll(world.remove);
  world.git("stash");
  world.git("branch", "merged");
  world.git("branch", "lone", world.git("commit-tree", "HEAD^{tree}", "-m", "lone").trim());
  world.git("remote", "add", "origin", "https://example.com/demo.git");
  world.git("config", "alias.undo", "reset --hard");
  for (const name of ["b", "dir/x.ts", "draft", "fresh/note"]) world.write(name, "new\n");
  world.git("add", "dir/x.ts");

  it.each(
    Object.entries({
      "git reset --hard": "write .; delete-tree b; delete-tree dir/x.ts",
      "git undo": "write .; delete-tree b; delete-tree dir/x.ts",
      "git -C dir reset --har": "write .; delete-tree b; delete-tree dir/x.ts",
      "git reset --soft HEAD~": "write .",
      "git checkout -b topic": "write .",
      "git checkout merged": "write .",
      "git checkout a": "write .; write a",
      "git checkout .": "write .; delete-tree b; write .",
      "git checkout HEAD -- dir": "write .; delete-tree dir/x.ts; write dir",
      "git restore --staged .": "write .",
      "git restore -SW '*.ts'": "write .; delete-tree dir/x.ts",
      "git reset; git restore dir": "write .; write .; delete-tree dir/x.ts; write dir",
      "echo > a; git restore a": "write a; write .; delete-tree a; write a",
      "git ls-files -m | grep b | xargs git restore": "read .; write .; delete-tree b; write b; write dir/x.ts",
      "git switch -f merged": "write .; delete-tree b; delete-tree dir/x.ts",
      "git rm -r dir": "write .; write dir/x.ts; write dir/y.log",
      "git rm -f b": "write .; delete-tree b; write b",
      "git mv -f a b": "write .; delete-tree b; move a b",
      "git mv -f a dir": "write .; move a dir/a",
      "git diff | git apply -R": "read .; write .; delete-tree b; delete-tree dir/x.ts; unknown",
      "git credential fill": "unknown!",
      "git bundle create out HEAD": "write out; read .",
      "git add draft; git ls-files draft | xargs touch": "write .; read draft; read .; write draft",
      "git lfs ls-files": "read .",
      "git tag -n v1": "read .",
      "git clean -n": "read .",
      "git clean -f": "write .; delete-tree draft",
      "git clean -fd": "write .; delete-tree draft; delete-tree fresh",
      "git clean -fX": "write .; delete-tree .env",
      "git clean -fX -e '!.env'": "write .",
      "git clean -fX -e '!other'": "write .; delete-tree .env",
      "git clean -fX -e '!.env' -e draft": "write .; unknown!; delete-tree .env",
      "cd dir && git clean -fdx": "write .",
      "rm .gitignore; git clean -f": "delete .gitignore; write .; delete-tree draft; delete-tree .env",
      "git stash && git stash pop": "write .; write .",
      "git stash drop": "write .; delete b; delete .git/refs/stash; delete .git/logs/refs/stash",
      "git branch -D merged": "write .",
      "git branch -D lone": "write .; unknown!",
      "git reflog expire --expire=now --all": "write .; unknown!",
      "git add -A": "write .; read draft; read fresh/note",
      "git add -f .env": "write .; read .env",
      "git log --stat -- .env": "read .",
      "git log -p -- .env": "read .; read .env",
      "git cat-file -p :.env": "read .; read .env",
      "git grep -n x -- dir": "read .; read-tree dir",
      "git fetch": "write .; network https://example.com/demo.git",
      "git push git@example.org:x.git": "write .; network example.org:22",
      "git remote add x https://example.org/x && git fetch x": "write .; write .; unknown",
      "git fetch 'ext::sh -c x'": "write .; unknown",
      "git clone https://example.com/x.git": "network https://example.com/x.git; write x",
      "git config user.name Me": "write .",
      "git config core.hooksPath": "read .",
      "git config core.hooksPath hooks": "write .git/config; unknown",
      "git config --global user.name Me": "write ~/.gitconfig",
      "git -c color.ui=never -c core.pager=cat log": "read .",
      "git rebase -x 'rm a' HEAD~": "delete a; write .",
      "git --git-dir=/elsewhere reset --hard": "read /elsewhere; unknown; unknown!",
      "git worktree add ../other": "write ~/other; write .",
    }),
  )("%s", (command, effects) => expect(summaryIn(world, command)).toBe(effects));
});

function freshWorld() {
  const world = exampleWorld();
  onTestFinished(world.remove);
  return world;
}

it("counts an installed hook as code, for the commands that run it", () => {
  const world = freshWorld();
  world.write("hooks/pre-commit", "#!/bin/sh\n");
  chmodSync(world.path("hooks/pre-commit"), 0o755);
  world.git("config", "core.hooksPath", "hooks");
  expect(summaryIn(world, "git commit -m x")).toBe("write .; unknown");
  expect(summaryIn(world, "git commit -nm x")).toBe("write .");
  expect(summaryIn(world, "git checkout -b x")).toBe("write .");
});

it("doubts a repository that an agent could have laid out by hand", () => {
  const world = freshWorld();
  world.git("init", "--bare", "inner");
  expect(summaryIn(world, "git -C inner log")).toBe("read inner");
  world.git("-C", "inner", "config", "core.pager", "./run-me");
  expect(summaryIn(world, "git -C inner log")).toBe("read inner; unknown");
});

it("finds the changes of a linked work tree", () => {
  const world = freshWorld();
  world.git("worktree", "add", "../other");
  world.write("~/other/a", "changed\n");
  expect(summaryIn(world, "git -C ../other checkout -f")).toBe("write ~/other; delete-tree ~/other/a");
  expect(summaryIn(world, "git worktree remove -f ../other")).toBe("write ~/other; write .; delete-tree ~/other/a");
});

it("needs only git's own folder to read and commit where the project is part of a repository", () => {
  const world = freshWorld();
  const inPackage = { cwd: world.path("dir"), project: world.path("dir") };
  expect(summaryIn(world, "git status; git commit -m x; git stash", inPackage)).toBe("read .git; write .git; write .");
});
