import { spawnSync } from "node:child_process";
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { describeSupervised, isRunning, uniqueSleep } from "../sandbox/support.ts";
import { describeWith, hasProgram } from "../support/needs.ts";
import { REPOSITORY } from "../support/world.ts";
import { compare } from "./compare.ts";
import { parseList } from "./list.ts";
import { linesOf, unexplained } from "./noise.ts";
import { summarise } from "./report.ts";

/** Stands in for Ambit: it guards nothing, and sets a variable by which a command can plant a difference. */
const PLANTER = `
const [, , name, , text] = process.argv;
const options = { stdio: "inherit", env: { ...process.env, PLANT: "1" } };
if (name === "run") process.exit(require("node:child_process").spawnSync("bash", ["--norc", "-c", text], options).status);`;

function scene() {
  const root = mkdtempSync(join(tmpdir(), "ambit-parity-test-"));
  onTestFinished(() => rmSync(root, { recursive: true }));
  const [project, home, work, cli] = ["project", "home", "work", "planter.cjs"].map((name) => join(root, name));
  for (const folder of [project, home]) mkdirSync(folder);
  writeFileSync(join(project, "notes.txt"), "one\n");
  writeFileSync(cli, PLANTER);
  return { root, project, home, work, cli };
}

const classesOf = (results) => results.map((result) => result.class);

describeSupervised("parity with Ambit", () => {
  test("every command of the fixtures is the same", () => {
    const json = join(scene().root, "result.json");
    const { status, stdout } = spawnSync("node_modules/.bin/tsx", ["test/parity/main.ts", "--json", json], {
      cwd: REPOSITORY,
      encoding: "utf8",
    });
    expect(stdout).toMatch(/^12 of 12 commands are the same with no question/);
    expect(status).toBe(0);
    expect(JSON.parse(readFileSync(json, "utf8")).summary).toMatchObject({ counted: 12, sameWithNote: 0 });
  });

  test("starts both sides from the same repository", async () => {
    const trial = { ...scene(), cli: join(REPOSITORY, "bin/ambit.cjs"), list: "git status --short" };
    spawnSync("git", ["init", "-q"], { cwd: trial.project });
    expect(classesOf(await compare(trial))).toEqual(["same"]);
  });

  test("knows Ambit's questions and refusals, and goes on as if they had passed", async () => {
    const policy = "version: 1\nextends: [coding]\ndeny: { write: [banned] }\n";
    const list = `touch banned
      rm notes.txt
      node -e 'require("fs").rmSync("other.txt")'
      node -e 'try { require("fs").writeFileSync("banned", "x") } catch {}'
      ls`;
    const trial = { ...scene(), cli: join(REPOSITORY, "bin/ambit.cjs"), policy, list };
    writeFileSync(join(trial.project, "other.txt"), "two\n");
    expect(classesOf(await compare(trial))).toEqual(["refused", "question", "question", "different", "same"]);
  });
});

describeWith("Linux's prlimit", hasProgram("prlimit"), "parity with planted differences", () => {
  const planted = (change, otherwise = ":") => `if [ "$PLANT" ]; then ${change}; else ${otherwise}; fi`;

  test("finds each kind, and charges it to the command that made it", async () => {
    const cases = [
      [planted("exit 3"), "status: 3, not 0"],
      [planted("echo b", "echo a"), "stdout: - a"],
      [planted("echo b >&2"), "stderr: + b"],
      [planted("echo b; echo a", "echo a; echo b"), "stdout: the same lines in another order"],
      [planted("touch extra"), "tree: + file 644 project/extra"],
      [planted(":", "mkdir lost"), "tree: - folder 755 project/lost"],
      [planted("touch ../sibling"), "tree: + file 644 sibling"],
      [planted("chmod 600 notes.txt"), "tree: - file 644 project/notes.txt"],
      [planted("ln -s b link", "ln -s a link"), "project/link: - a"],
      [planted("echo 2s > text", "echo 1s > text"), "project/text: other content"],
      [planted("git tag extra"), expect.stringContaining("project/.git/(refs): + refs/tags/extra")],
      [planted("git rm -q --cached notes.txt"), expect.stringContaining("project/.git/(status)")],
      [planted("git config core.hooksPath x"), expect.stringContaining("project/.git/config: + \thooksPath")],
      [`echo "took $(date +%N), ${"$"}{PLANT:-0} failed"`, expect.stringMatching(/^stdout: - took \d+, 0 failed/)],
      ["(date +%N; echo $PLANT.) > log", "project/log: - ."],
    ];
    const list = [
      "setup: git init -q && git add -A && git commit -qm Start",
      ...cases.map(([command]) => `umask 22; ${command}`),
      "touch later",
    ].join("\n");
    const results = await compare({ ...scene(), list });
    expect(results.map(({ differences }) => differences)).toEqual([
      ...cases.map(([, line]) => expect.arrayContaining([line])),
      [],
    ]);
    expect(classesOf(results)).toEqual([...cases.map(() => "silent"), "same"]);
  });

  test("passes noise, and counts apart what proves nothing or got a note", async () => {
    const list = `mktemp -p . build-XXXXXXXX
      date +%N | tee stamp
      head -c 20 /dev/urandom | gzip > packed
      ${planted("git gc -q; printf 'open\\nambit: A note.\\n       More.\\n' >&2", "printf open >&2")}
      unstable: /table$
      echo "order $PLANT" > table
      false`;
    const results = await compare({ ...scene(), list: `setup: git init -q\n${list}` });
    expect(classesOf(results)).toEqual(["same", "same", "same", "same", "same", "fails unguarded"]);
    expect(summarise(results)).toMatchObject({ counted: 5, sameWithNote: 1, uncomparedFiles: 2 });
  });

  test("runs the controls again only when the list, the project or the home has changed", async () => {
    const trial = scene();
    const list = `env: COUNT=${trial.root}/count\necho >> $COUNT`;
    const runs = async (text) => {
      await compare({ ...trial, list: text });
      const count = readFileSync(join(trial.root, "count")).length;
      rmSync(join(trial.root, "count"));
      return count;
    };
    expect([await runs(list), await runs(`# A comment\n${list}`), await runs(`${list}\ntrue`)]).toEqual([3, 1, 3]);
    for (const folder of [trial.project, trial.home]) {
      writeFileSync(join(folder, "new"), "");
      expect(await runs(list)).toBe(3);
    }
  });

  test("gives each run a fresh home, and ends the daemons that it leaves", async () => {
    const [trial, daemon] = [scene(), uniqueSleep()];
    writeFileSync(join(trial.home, "seed"), "");
    const list = `rm ~/seed\nsetsid env -i ${daemon} & echo $! > ~/pid\nkill -0 $(cat ~/pid)`;
    expect(classesOf(await compare({ ...trial, list }))).toEqual(["same", "same", "same"]);
    expect(isRunning(daemon)).toBe(false);
  });

  test("refuses a linked worktree, and a set-up line that fails", async () => {
    const trial = scene();
    await expect(compare({ ...trial, list: "setup: exit 4\ntrue" })).rejects.toThrow("failed with status 4");
    writeFileSync(join(trial.project, ".git"), "gitdir: elsewhere\n");
    await expect(compare({ ...trial, list: "true" })).rejects.toThrow("linked worktree");
  });
});

describe("noise", () => {
  test.each([
    ["ok in 3.1s", ["ok in 900ms", "ok in 900ms"], []],
    ["added 5 in 1m", ["added 5 in 9s", "added 5 in 9s"], []],
    ["pid 7", ["pid 5", "pid 6"], []],
    ["pid none", ["pid 5", "pid 6"], ["- pid 5", "+ pid none"]],
    ["a", ["a\npid 5", "a\npid 6"], ["- pid 5"]],
    ["pid 7\npid 8", ["pid 5", "pid 6"], ["+ pid 8"]],
    ["a", ["a\na", "a\na"], ["- a"]],
    ["c\nb\na", ["a\nb\nc", "b\na\nc"], []],
    ["3 passed\nid 1", ["4 passed\nid 2", "4 passed\nid 3"], ["- 4 passed", "+ 3 passed"]],
    ["all bad\nid 1", ["all good\nid 2", "id 3"], ["+ all bad"]],
  ])("%j beside %j", (text, controls, expected) => {
    const split = (each) => linesOf(each, []);
    expect(unexplained(split(text), controls.map(split), true)).toEqual(expected);
  });

  test("a list can state more, and a mistyped key is an error", () => {
    const { noise } = parseList("varies: seed \\w+\nunordered: ^make -j\nmake -j2");
    expect(linesOf("seed f00, 2 failed\nseed b4r", noise.varies)).toEqual([", 2 failed"]);
    expect(noise.unordered).toEqual([/^make -j/]);
    expect(() => parseList("setpu: make\nmake")).toThrow('Cannot read "setpu: make"');
  });
});
