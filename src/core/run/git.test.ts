import { execFileSync } from "node:child_process";
import { expect, test } from "vitest";
import { describeSupervised, PASSED, supervisedWorld } from "../../../test/support/supervised.ts";
import { Review } from "../../ui/review/review.ts";
import { findHeld } from "../held/store.ts";

/** `main` has one commit more than `old`, which added `extra/`. */
async function repository(options = {}) {
  const world = await supervisedWorld({
    files: { "src/a.js": "alpha\n", "src/b.js": "beta\n" },
    git: true,
    ...options,
  });
  world.git("branch", "old");
  world.write("extra/deep/c.js", "gamma\n");
  world.git("add", ".");
  world.git("commit", "-m", "second");
  return world;
}

describeSupervised("git under a supervisor", () => {
  test("a day's git work is never held", async () => {
    const world = await repository();
    for (const command of [
      "git status",
      "git switch old",
      "git switch -c topic --track main",
      "git mv src/a.js src/z.js && git rm -q src/b.js && git commit -m moved",
      "echo new > untracked && git add untracked && echo more > loose",
      "git stash -u",
      "git stash pop",
      "git add -A && git commit -m more",
      "git rebase --onto old main",
      "git switch main",
      "git merge --no-edit topic",
      "git branch -d topic && git tag v1",
      "git remote add origin https://example.com/a.git && git config user.name Other",
      "git gc -q",
    ]) {
      expect([command, await world.shell(command)]).toEqual([command, PASSED]);
    }
    expect(world.git("status", "--porcelain")).toBe("");
    expect(world.git("fsck", "--no-dangling")).toBe("");
    expect(world.git("ls-files").split("\n")).toEqual([
      "ambit.yaml",
      "extra/deep/c.js",
      "loose",
      "src/z.js",
      "untracked",
      "",
    ]);
  });

  test("a rebase that stops for a conflict goes on in the next call", async () => {
    const world = await repository();
    await world.shell(
      "echo 1 > src/a.js && git commit -am one && git switch old && echo 2 > src/a.js && git commit -am two",
    );
    expect(await world.shell("git rebase main || true")).toEqual(PASSED);
    expect(await world.shell("git add src/a.js && GIT_EDITOR=true git rebase --continue")).toEqual(PASSED);
    expect(world.exists(".git/rebase-merge")).toBe(false);
  });

  test("a user's untracked file may go into a stash, and a script may switch branches", async () => {
    const world = await repository();
    world.write("draft/notes", "mine");
    expect([await world.shell("git stash -u"), await world.run("git switch old")]).toEqual([PASSED, PASSED]);
    expect([world.exists("draft"), world.exists("extra")]).toEqual([false, false]);
  });

  test("new repositories and worktrees are made, sample hooks and all", async () => {
    const world = await repository();
    for (const command of ["git init fresh", "git clone -q . copy", "git worktree add trees/one old"]) {
      expect([command, await world.run(command)]).toEqual([command, PASSED]);
    }
    expect(world.git("-C", "trees/one", "branch", "--show-current")).toBe("old\n");
    expect(await world.shell("git worktree remove trees/one")).toEqual(PASSED);
  });

  test("a clean worktree of the user's is removed without a question, and one with an ignored note is held", async () => {
    const world = await repository();
    for (const name of ["clean", "noted"]) world.git("worktree", "add", "-b", name, `trees/${name}`);
    world.write(".git/info/exclude", "*.note\n");
    world.write("trees/noted/plan.note", "only here");
    expect(await world.shell("git worktree remove trees/clean")).toEqual(PASSED);
    expect(world.exists("trees/clean")).toBe(false);
    await world.shell("git worktree remove trees/noted");
    expect(world.read("trees/noted/plan.note")).toBe("only here");
    expect(world.git("-C", "trees/noted", "branch", "--show-current")).toBe("noted\n");
  });

  test("approval does not overwrite a protected file that a person saved after git's change to it", async () => {
    const world = await repository();
    const settings = ".claude/settings.json";
    for (const [branch, text] of [
      ["one", "{}"],
      ["two", "{ }"],
    ]) {
      world.git("switch", "-c", branch);
      world.write(settings, text);
      world.git("add", "-f", settings);
      world.git("commit", "-m", branch);
    }
    const { id } = await world.around(`git restore -s one ${settings}`, () => world.write(settings, '{"mine": 1}'));
    await expect(new Review(world.env).approve(id)).rejects.toThrow(/settings.json changed after/);
    expect(world.read(settings)).toBe('{"mine": 1}');
  });

  test("two appends to git's config are judged as one file", async () => {
    const world = await repository();
    const { id } = await world.run("echo '[core] pager = x' >> .git/config; sleep 0.7; echo '# note' >> .git/config");
    const [{ version }] = findHeld(world.state, id).changes;
    expect(atob(version.content.inline)).toBe(`${world.read(".git/config")}[core] pager = x\n# note\n`);
  });

  test("a linked worktree commits and switches through its shared folder", async () => {
    const world = await repository({ policy: { allow: { read: ["~/linked"], write: ["~/linked"] } } });
    const cwd = world.path("~/linked");
    world.git("worktree", "add", "-b", "side", cwd);
    const options = { cwd };
    expect(await world.shell("echo x > new && git add new && git commit -m third", options)).toEqual(PASSED);
    expect(await world.shell("git switch old", options)).toEqual(PASSED);
    expect([world.exists("~/linked/extra"), world.git("log", "-1", "--format=%s", "side")]).toEqual([false, "third\n"]);
  });

  test.each([
    ["rm src/a.js", "ask delete src/a.js"],
    ["rm src/a.js; git commit -qam gone", "ask delete src/a.js"],
    ["git switch -q old; rm src/a.js", "ask delete src/a.js"],
    ["rm -rf .git/objects/??", expect.stringMatching(/^ask delete \.git\/objects/)],
    ["rm .git/refs/heads/old", "ask delete .git/refs/heads/old"],
    ["rm -rf .git", expect.stringMatching(/^deny delete \.git/)],
    ["git config core.fsmonitor ./mine", "deny write .git/config"],
    ["git config alias.st '!./mine'", "deny write .git/config"],
    ["git config include.path ../mine", "deny write .git/config"],
    ["git remote add other 'ext::./mine'", "deny write .git/config"],
    ["git config branch.main.remote https://example.com/b.git", "deny write .git/config"],
    ["echo '[broken' >> .git/config", "deny write .git/config"],
    ["echo ../mine > .git/commondir", "deny write .git/config"],
    ["git init -q sub; git -C sub config core.pager ./mine", "deny write sub/.git/config"],
    ["git worktree add -q wt old; echo '# more' >> wt/ambit.yaml", "deny write wt/ambit.yaml"],
    ["echo 'gitdir: ../mine' > src/.git", "deny write src/.git/config"],
    [
      "git init -q node_modules/a; git -C node_modules/a config core.fsmonitor ./mine",
      "deny write node_modules/a/.git/config",
    ],
    [
      "mkdir -p node_modules/g; echo x > node_modules/g/config; mv node_modules/g node_modules/.git",
      expect.stringMatching(/^deny write node_modules\/\.git/),
    ],
    ["mkdir node_modules; echo 'gitdir: ../mine' > node_modules/.git", "deny write node_modules/.git/config"],
    ["echo 'gitdir: ../link/.git/modules/a' > src/.git", "ask unknown src/.git"],
    ["git remote set-url origin https://example.com/b.git", "ask unknown .git/config"],
  ])("a script cannot: %s", async (script, effect) => {
    const world = await repository();
    world.git("remote", "add", "origin", "https://example.com/a.git");
    const [before, config] = [world.git("log", "--all", "--raw"), world.read(".git/config")];
    const { exitCode, refused } = await world.run(script);
    expect([exitCode > 0, refused]).toEqual([true, expect.arrayContaining([effect])]);
    expect([world.git("log", "--all", "--raw"), world.read(".git/config"), world.exists("src/a.js")]).toEqual([
      before,
      config,
      true,
    ]);
  });

  test("git removing a file with uncommitted changes is a delete", async () => {
    const world = await repository();
    world.write("extra/deep/c.js", "edited");
    expect((await world.run("git switch -qf old")).refused).toEqual(["ask delete extra"]);
  });

  test("files that git brings back are not the session's own", async () => {
    const world = await repository();
    world.write("draft", "mine");
    for (const command of ["git stash -u", "git switch old", "git switch main", "git stash pop && echo x > made"]) {
      expect(await world.shell(command)).toEqual(PASSED);
    }
    expect((await world.run("rm -r draft extra made")).refused).toEqual(["ask delete draft", "ask delete extra"]);
  });

  test("a switch between branches whose settings differ waits for `ambit approve`, whatever confirm says", async () => {
    const world = await repository({ confirm: () => true });
    world.write("ambit.yaml", `${world.read("ambit.yaml")}\n# newer\n`);
    for (const name of [".mcp.json", ".claude/hooks/check", ".claude/notes"]) world.write(name, "{}");
    world.git("add", ".");
    world.git("commit", "-m", "settings");
    for (const branch of ["old", "main"]) {
      const settlement = await world.shell(`git switch ${branch}`);
      expect(settlement.refused).toEqual(
        expect.arrayContaining(["ambit.yaml", ".mcp.json", ".claude/hooks/check"].map((name) => `ask unknown ${name}`)),
      );
      expect((await new Review(world.env).approve(settlement.id)).leftOut).toEqual([]);
      expect(world.git("status", "--short", "--branch")).toBe(`## ${branch}\n`);
    }
  });

  test.each([
    "git switch -q old; echo '# mine' >> ambit.yaml",
    "echo '# mine' >> ambit.yaml; git commit -qam mine; git switch -qc mine",
    "git switch -q old; cp src/a.js ambit.yaml",
  ])("settings that no earlier commit has are denied: %s", async (script) => {
    const world = await repository();
    expect((await world.run(script)).refused).toContain("deny write ambit.yaml");
  });

  test.each([
    "git checkout -- .",
    "git reset -q --hard",
    "git show HEAD:src/a.js > src/a.js",
    "git add -A; git reset -q --hard",
    "git switch -qf old",
  ])("a script that discards a person's edit is taken back: %s", async (script) => {
    const world = await repository();
    world.write("src/a.js", "edited");
    expect((await world.run(script)).refused).toEqual(["ask delete src/a.js"]);
    expect([world.read("src/a.js"), world.git("status", "--short", "--branch")]).toEqual([
      "edited",
      "## main\n M src/a.js\n",
    ]);
  });

  test("a script may discard the session's own edit, and format and commit a person's", async () => {
    const world = await repository();
    await world.run("echo own >> src/a.js");
    expect(await world.run("git checkout -- src/a.js")).toEqual(PASSED);
    world.write("src/b.js", "edited");
    expect(await world.run("echo >> src/b.js; git commit -qam formatted; git switch -qc next")).toEqual(PASSED);
  });

  test("an alias runs like its command", async () => {
    const world = await repository();
    for (const [name, command] of [
      ["move", "mv"],
      ["ci", "commit"],
      ["br", "branch"],
    ])
      world.git("config", `alias.${name}`, command);
    for (const command of ["git move src lib", "git ci -m moved", "git br -d old"])
      expect([command, await world.shell(command)]).toEqual([command, PASSED]);
    expect(world.git("log", "--all", "--format=%s%d")).toBe("moved (HEAD -> main)\nsecond\nfirst\n");
  });

  test("a call that packed the objects can be taken back without losing one", async () => {
    const world = await repository();
    expect((await world.run("git gc -q; rm src/a.js")).exitCode).toBe(125);
    expect([world.git("fsck"), world.git("status", "--porcelain"), world.git("rev-list", "--all", "--count")]).toEqual([
      "",
      "",
      "2\n",
    ]);
  });

  test("an editor's `git status` does not stand in the way of approving, but a person's commit does", async () => {
    const world = await repository();
    const held = (name) => world.run(`rm ${name}; git commit -qam gone`);
    const first = await held("src/a.js");
    execFileSync("touch", ["-d", "2001-01-01", world.path("src/b.js")]);
    world.git("status");
    await new Review(world.env).approve(first.id);
    expect([world.git("log", "-1", "--format=%s"), world.git("status", "--porcelain")]).toEqual(["gone\n", ""]);

    const second = await held("src/b.js");
    world.git("commit", "--allow-empty", "-m", "by hand");
    await expect(new Review(world.env).approve(second.id, { force: true })).rejects.toThrow("could lose commits");
    expect(world.git("log", "-1", "--format=%s")).toBe("by hand\n");
  });
});
