import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { existsSync, lstatSync, readdirSync, readFileSync, readlinkSync } from "node:fs";
import { userInfo } from "node:os";
import { dirname, join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { describeWith, hasProgram, needPrograms } from "../support/needs.ts";
import { makeWorld } from "../support/world.ts";
import { actorIn, CODING, describeSupervised, freePort, listener, SAMPLED_USERS } from "./support.ts";

const MANIFEST = {
  name: "app",
  version: "1.0.0",
  dependencies: { tidy: "1.0.0" },
  scripts: { build: "node build.js", test: "node --test app.test.js", format: "tidy src/app.js" },
};
const FILES = {
  ".gitignore": "node_modules\ndist\n.venv\ntarget\n*.o\nhello\n.env\n",
  ".env": "TOKEN=untracked",
  ".env.test": "TOKEN=tracked",
  "package.json": JSON.stringify(MANIFEST),
  "src/app.js": "exports.answer  =  42;\n",
  "build.js":
    'const fs = require("fs"); fs.rmSync("dist", { recursive: true }); fs.cpSync("src", "dist", { recursive: true });',
  "dist/stale.js": "old",
  "app.test.js": 'require("node:test")("answer", () => require("assert").equal(require("./dist/app.js").answer, 42));',
  "server.js": 'require("http").createServer((_, r) => r.end("served")).listen(process.argv[2], "127.0.0.1");',
  Makefile: "hello: hello.o\n\tcc -o hello hello.o\nclean:\n\trm -f hello.o\n",
  "hello.c": "int main(void) { return 0; }\n",
  "Cargo.toml": '[package]\nname = "app"\nversion = "0.1.0"\nedition = "2021"\n',
  "src/main.rs": "fn main() {}\n",
};
const TIDY = {
  "package/package.json": JSON.stringify({ name: "tidy", version: "1.0.0", bin: { tidy: "tidy.js" } }),
  "package/tidy.js":
    '#!/usr/bin/env node\nconst fs = require("fs"), f = process.argv[2];\nfs.writeFileSync(f + "~", fs.readFileSync(f, "utf8").replace(/ +/g, " ")); fs.renameSync(f + "~", f);',
};
const DATE = "2024-01-01T00:00:00Z";
/** These hold the project's own path, or the time. */
const UNSTABLE = /^(\.venv|target)\/|^hello(\.o)?$/;

function treeOf(folder, below = "") {
  return readdirSync(join(folder, below)).flatMap((name) => {
    const path = join(below, name);
    const stats = lstatSync(join(folder, path));
    // Cargo names its working folders by a hash of the project's path.
    if (path === ".git" || /^target\/debug\/(\.fingerprint|deps|incremental)$/.test(path)) return [];
    if (stats.isDirectory()) return [`${path}/ ${stats.mode}`, ...treeOf(folder, path)];
    if (UNSTABLE.test(path)) return `${path} ${stats.mode}`;
    return `${path} ${stats.mode} ${stats.isSymbolicLink() ? readlinkSync(join(folder, path)) : readFileSync(join(folder, path), "utf8")}`;
  });
}

async function registry() {
  const source = makeWorld({ files: TIDY });
  const tarball = execFileSync("tar", ["czf", "-", "package"], { cwd: source.project });
  await source.remove();
  const integrity = `sha512-${createHash("sha512").update(tarball).digest("base64")}`;
  return listener(undefined, ({ url, headers }, response) => {
    const dist = { tarball: `http://${headers.host}/tidy.tgz`, integrity };
    const versions = { "1.0.0": { name: "tidy", version: "1.0.0", bin: { tidy: "tidy.js" }, dist } };
    response.end(url.endsWith(".tgz") ? tarball : JSON.stringify({ name: "tidy", versions }));
  });
}

/** The real programs, not the shims of a version manager that would look for them in the real home folder. */
function toolchainPath() {
  const sysroot =
    hasProgram("rustc") &&
    execFileSync("rustc", ["--print", "sysroot"], { env: { ...process.env, HOME: userInfo().homedir } });
  return [
    dirname(process.execPath),
    ...(sysroot ? [`${String(sysroot).trim()}/bin`] : []),
    "/usr/local/bin",
    "/usr/bin",
    "/bin",
  ].join(":");
}

for (const user of SAMPLED_USERS) {
  describeSupervised(`everyday work as ${user.name}`, () => {
    let [packages, sides] = [];
    beforeAll(async () => {
      packages = await registry();
      const npmrc = `registry=http://127.0.0.1:${packages.port}/\naudit=false\nfund=false\n//127.0.0.1/:_authToken=private\n`;
      const env = {
        GIT_AUTHOR_DATE: DATE,
        GIT_COMMITTER_DATE: DATE,
        CI: "1",
        ...(!user.uid && { PATH: toolchainPath() }),
      };
      sides = [0, 1].map(() => {
        const world = makeWorld({ policy: CODING, files: { ...FILES, "~/.npmrc": npmrc }, git: true });
        execFileSync("git", ["commit", "--amend", "--reset-author", "-m", "first"], {
          cwd: world.project,
          env: { ...world.env, ...env },
        });
        return { world, actor: actorIn(world, user, env) };
      });
    });
    afterAll(async () => {
      packages.close();
      for (const { actor, world } of sides) await actor.leave().then(world.remove);
    });

    /** Each step succeeds with nothing from Ambit, and the two trees and repositories end up alike. */
    async function bothDo(steps, folder = "~/project") {
      const [guarded, plain] = sides.map((side) => ({ ...side, project: side.world.path(folder) }));
      for (const step of steps) {
        const [confined, control] = await Promise.all([
          guarded.actor.confined(step, guarded.project),
          plain.actor.unconfined(step, plain.project),
        ]);
        expect(control.status, `${step}, unconfined: ${control.stderr}`).toBe(0);
        expect(confined.stderr, step).not.toContain("ambit:");
        expect(confined.status, `${step}: ${confined.stderr}`).toBe(0);
      }
      expect(treeOf(guarded.project)).toEqual(treeOf(plain.project));
      const look =
        "git status --porcelain; git ls-files -t; git log --all --format='%H %D'; git stash list; git fsck --no-dangling 2>&1";
      expect((await guarded.actor.unconfined(look, guarded.project)).stdout).toBe(
        (await plain.actor.unconfined(look, plain.project)).stdout,
      );
    }

    test("npm install, a build that clears dist, tests and a formatter", async () => {
      await bothDo(["npm install", "npm run build && npm test && npm run format"]);
      expect(sides[0].world.read("src/app.js")).toBe("exports.answer = 42;\n");
    });

    describeWith("python3", existsSync("/usr/bin/python3"), "Python", () => {
      test("a virtual environment", () =>
        bothDo([
          "python3 -m venv --without-pip .venv",
          ". .venv/bin/activate && python -c 'import sys; assert sys.prefix != sys.base_prefix'",
        ]));
    });

    describeWith("make and cc", hasProgram("make") && hasProgram("cc"), "C", () => {
      test("make", () => bothDo(["make && ./hello", "make clean"]));
    });

    // The toolchain lies in the home folder of whoever runs the tests.
    if (!user.uid)
      describeWith("cargo", hasProgram("cargo"), "Rust", () => test("cargo build", () => bothDo(["cargo build"])));

    test("git", () =>
      bothDo([
        "git add -A && git commit -m work",
        "git branch old && git switch -c topic",
        "echo t > topic.txt && git add . && git commit -m topic",
        "git switch main",
        "echo // >> src/app.js && git stash",
        "git stash pop && git commit -am more",
        "git switch topic && git rebase main",
        "git switch main && git merge --no-ff -m merged topic && git branch -d topic",
        "git mv src lib && git commit -m moved && git mv lib src && git commit -m back",
      ]));

    test("git in a linked worktree, with another that it cannot see", async () => {
      for (const { actor } of sides)
        await actor.unconfined("git worktree add ../linked old && git worktree add -b other ../other");
      await bothDo(
        ["echo w > w.txt && git add -A && git commit -m linked", "git rebase main", "git worktree prune"],
        "~/linked",
      );
      expect(readdirSync(sides[0].world.path(".git/worktrees")).sort()).toEqual(["linked", "other"]);
      expect(sides[0].world.exists(".git/worktrees/other/locked")).toBe(false);
    });

    test("a server is started in one call, used in the next and killed in a third", async () => {
      needPrograms("curl");
      const { actor } = sides[0];
      const port = await freePort();
      const started = await actor.confined(`node server.js ${port} >/dev/null 2>&1 & echo $!`);
      const used = await actor.confined(
        `curl -sS --retry 20 --retry-all-errors --retry-delay 1 http://localhost:${port}/`,
      );
      expect(used).toMatchObject({ status: 0, stdout: "served" });
      const fromHost = () =>
        fetch(`http://127.0.0.1:${port}/`).then(
          (answer) => answer.text(),
          () => "gone",
        );
      await expect.poll(fromHost, { timeout: 20_000 }).toBe("served");
      expect(await actor.confined(`kill ${started.stdout}`)).toEqual({ status: 0, stdout: "", stderr: "" });
      await expect.poll(fromHost, { timeout: 20_000 }).toBe("gone");
    });
  });
}
