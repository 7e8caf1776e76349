import {
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { testCommands } from "../../../../test/sandbox/commands.ts";
import { CODING, describeSupervised, isRunning, uniqueSleep } from "../../../../test/sandbox/support.ts";
import { SECRET } from "../../../../test/support/world.ts";
import { openPipeline } from "../../gate/pipeline.ts";
import { Commands } from "../../run/commands.ts";

const ANY_PROGRAM = { spawn: ["*"] };

describeSupervised("masks", () => {
  test("hold when an editor renames a new version over the file", async () => {
    const { script, world } = await testCommands({ files: { ".env": "old" } });
    const sleep = uniqueSleep();
    const running = script(`${sleep} & until [ $(ls | grep -c saved) = 1 ]; do sleep 0.02; done; cat .env`);
    await expect.poll(() => isRunning(sleep), { timeout: 20_000 }).toBe(true);
    world.write("~/draft", SECRET);
    renameSync(world.path("~/draft"), world.path(".env"));
    world.write("saved", "");
    expect(await running).toMatchObject({ exitCode: 0, stdout: "" });
  });

  test("cover a secret that was made since the last command, and leave its template", async () => {
    const { script, world } = await testCommands({ files: { "deep/er/a": "" } });
    await script("true");
    world.write("deep/er/.env.new", SECRET);
    world.write("deep/er/.env.example", "template");
    expect((await script("cat deep/er/.env*")).stdout).toBe("template");
  });

  test("cover old and new secrets for a later session's first command, in a tree that it need not walk", async () => {
    const files = Object.fromEntries(Array.from({ length: 100 }, (_, n) => [`src/${n}/a`, ""]));
    const { commands, script, world } = await testCommands({ files: { ...files, "src/1/old.key": "old" } });
    await script("true");
    await commands.close();
    world.write("src/99/new.key", "new");
    world.write("src/99/plain", "plain");
    world.write("show.sh", "cat src/*/*.key src/99/plain");
    const later = new Commands(await openPipeline({ policy: world.policy, cwd: world.project, env: world.env }));
    onTestFinished(() => later.close());
    expect((await later.spawn("bash", ["show.sh"])).stdout).toBe("plain");
  });

  test("keep git from committing a hidden file as deleted, and leave no mark in the index", async () => {
    const { commands, world } = await testCommands({ files: { ".env.test": SECRET }, git: true });
    world.write("new.txt", "");
    expect((await commands.shell("git status --short")).stdout).toBe("?? new.txt\n");
    expect((await commands.shell("git add -A && git commit -qm more")).exitCode).toBe(0);
    expect(world.git("show", "HEAD:.env.test")).toBe(SECRET);
    expect(world.git("ls-files", "-t")).toBe("H .env.test\nH ambit.yaml\nH new.txt\n");
  });

  test.each(["its job", "the session"])(
    "give the host what was made in temp beside a job when %s ends",
    async (what) => {
      const { commands, world } = await testCommands({ files: { "job.sh": "until [ -e stop ]; do sleep 0.05; done" } });
      const temp = `${world.root}-temp`;
      onTestFinished(() => rmSync(temp, { recursive: true, force: true }));
      await commands.shell("bash job.sh > /dev/null 2>&1 &");
      await commands.shell(`mkdir -p ${temp}/tree && echo work > ${temp}/tree/a && echo more > ${temp}/file`);
      if (what === "its job") world.write("stop", "");
      else await commands.close();
      await expect
        .poll(() => [world.read(`${temp}/tree/a`), world.read(`${temp}/file`)], { timeout: 20_000 })
        .toEqual(["work\n", "more\n"]);
    },
  );

  test("leave only what a glob grants", async () => {
    const policy = { version: 1, allow: { read: ["**/*.{md,sh}"], ...ANY_PROGRAM } };
    const { script } = await testCommands({ policy, files: { "docs/a.md": "open", "docs/b.txt": SECRET } });
    expect((await script("cat docs/*")).stdout).toBe("open");
  });

  test("let a file be deleted that may not be read", async () => {
    const policy = { version: 1, allow: { read: ["*.sh"], delete: ["a.log", "logs"], ...ANY_PROGRAM } };
    const files = {
      "a.log": SECRET,
      "logs/b": SECRET,
      "logs/old/c": SECRET,
      "logs/d": SECRET,
      "look.sh": "cat a.log logs/* 2>&-; true",
    };
    const { commands, world } = await testCommands({ policy, files });
    expect(await commands.shell("bash look.sh; rm a.log logs/b && rm -r logs/old")).toEqual({
      exitCode: 0,
      stdout: "",
      stderr: expect.stringContaining(`hides ${world.path("a.log")}, `),
    });
    expect(["a.log", "logs/b", "logs/old", "logs/d"].filter(world.exists)).toEqual(["logs/d"]);
  });

  test("open for one command what a person approved for it", async () => {
    const policy = { ...CODING, ask: { read: ["private"] } };
    const { commands, script } = await testCommands({
      policy,
      files: { "private/a": "a", "private/b": "b", "~/c": "c" },
      confirm: () => true,
    });
    expect((await commands.shell("cat private/a ~/c")).stdout).toBe("ac");
    expect((await script("cat private/* ~/c")).stdout).toBe("");
  });

  test("hide the state folder inside a tree that may be changed", async () => {
    const policy = { version: 1, allow: { read: ["."], write: ["."], ...ANY_PROGRAM } };
    const { script, world } = await testCommands({ policy, env: (world) => ({ AMBIT_HOME: world.path("state") }) });
    expect(await script("ls state > seen 2>&-; true")).toMatchObject({ exitCode: 0, stdout: "" });
    expect([world.exists("state/audit"), world.read("seen")]).toEqual([true, ""]);
  });
});

describeSupervised("mounts", () => {
  test("leave no junk, and let a file be renamed across a project that is writable in parts", async () => {
    const policy = { version: 1, allow: { read: ["."], write: ["a", "b"], delete: ["a"], ...ANY_PROGRAM } };
    const { script, world } = await testCommands({ policy, files: { "a/file": "x" } });
    expect((await script(`mkdir b; node -e 'fs.renameSync("a/file", "b/file")'`)).exitCode).toBe(0);
    expect(readdirSync(world.project, { recursive: true }).sort()).toEqual([
      "a",
      "ambit.yaml",
      "b",
      "b/file",
      "script-0.sh",
    ]);
  });

  test("explain a file that is out of sight and a refused write, and nothing else", async () => {
    const { script, world } = await testCommands({ files: { "~/.netrc": SECRET } });
    const { stderr } = await script("cat ~/.netrc missing.txt; touch ~/outside");
    expect(stderr.match(/^ambit: .*/gm)).toEqual([
      expect.stringContaining(`keeps ${world.path("~/outside")} from being changed`),
      expect.stringMatching(/hides .*\/\.netrc, .*deny\.read/),
    ]);
  });

  test("follow a rule that is named through a link", async () => {
    const { script, world } = await testCommands({ files: { "~/dotfiles/git": "[user]\nname = Linked\n" } });
    symlinkSync("dotfiles/git", world.path("~/.gitconfig"));
    const again = await testCommands({ env: { HOME: world.home } });
    expect((await again.script("git config user.name")).stdout).toBe("Linked\n");
    expect((await script("ls ~/dotfiles")).stdout).toBe("");
  });

  test("carry out an approved write and delete beside files that stay hidden", async () => {
    const files = { "~/notes.txt": "one\n", "~/old/a": "", "~/diary": SECRET, "look.sh": "cat ~/diary" };
    const { commands, world } = await testCommands({ files, confirm: () => true });
    const { stdout } = await commands.shell("echo two >> ~/notes.txt; echo new > ~/new.txt; rm -r ~/old; bash look.sh");
    expect([stdout, world.read("~/notes.txt"), world.read("~/new.txt"), world.exists("~/old")]).toEqual([
      "",
      "one\ntwo\n",
      "new\n",
      false,
    ]);
  });

  test("pass ordinary variables and listed ones, without logins", async () => {
    const env = {
      LANG: "C",
      API_TOKEN: SECRET,
      MY_KEY: "on-the-list",
      PORT: "4000",
      PIP_INDEX_URL: `https://me:${SECRET}@example.com/simple`,
    };
    const files = { "~/.npmrc": `registry=https://example.com/\n//example.com/:_authToken=${SECRET}\n` };
    const { script } = await testCommands({ policy: { ...CODING, sandbox: { env: ["MY_*"] } }, env, files });
    const { stdout } = await script("env; cat ~/.npmrc");
    expect(stdout).not.toContain(SECRET);
    for (const line of [
      "LANG=C",
      "npm_config_update_notifier=false",
      "MY_KEY=[masked:MY_KEY]",
      "PORT=4000",
      expect.stringMatching(/^PIP_INDEX_URL=https:\/\/me:ambit-stand-in-\w+@example.com\/simple$/),
      "registry=https://example.com/",
    ]) {
      expect(stdout.split("\n")).toContainEqual(line);
    }
  });
});

describeSupervised("temp folders and caches", () => {
  test("are private, and last from one command to the next", async () => {
    const [own, other] = [await testCommands(), await testCommands()];
    const [mine, hosts] = [join(own.world.root, "mine"), join(own.world.root, "hosts")];
    writeFileSync(hosts, SECRET);
    await own.script(`echo a > ${mine}; echo b > ~/.cache/kept`);
    expect((await own.script(`cat ${mine} ~/.cache/kept ${hosts}`)).stdout).toBe("a\nb\n");
    expect((await other.script(`cat ${mine} ~/.cache/kept`)).stdout).toBe("");
    expect([existsSync(mine), own.world.exists("~/.cache")]).toEqual([false, false]);
  });

  test("share with the host each path that the command names", async () => {
    const { commands, world } = await testCommands({
      files: { "copy.cjs": 'require("fs").cpSync(process.argv[2], process.argv[3])' },
    });
    const at = (name) => join(world.root, name);
    writeFileSync(at("in"), "one");
    await commands.shell(
      `node copy.cjs ${at("in")} ${at("out")} && mkdir ${at("work")} && cp ${at("in")} ${at("work/a")}`,
    );
    writeFileSync(at("in"), "two");
    await commands.shell(`cd ${at("work")} && cat ${at("in")} >> a`);
    expect([readFileSync(at("out"), "utf8"), readFileSync(at("work/a"), "utf8")]).toEqual(["one", "onetwo"]);
    expect(await commands.shell(`rm -r ${at("work")} ${at("in")}`)).toEqual({ exitCode: 0, stdout: "", stderr: "" });
    expect([existsSync(at("work")), existsSync(at("in"))]).toEqual([false, false]);
  });

  test("let a shared file be edited in place, and a shared folder be made anew", async () => {
    const { commands, world } = await testCommands();
    const at = (name) => join(world.root, name);
    for (const name of ["file", "work/old"]) world.write(at(name), "one\n");
    const result = await commands.shell(
      `sed -i s/one/two/ ${at("file")}; rm -r ${at("work")}; mkdir ${at("work")}; cp ${at("file")} ${at("work/new")}`,
    );
    expect([result, world.read(at("file")), readdirSync(at("work"))]).toEqual([
      { exitCode: 0, stdout: "", stderr: "" },
      "two\n",
      ["new"],
    ]);
  });

  test("let the host read on in a log that a job writes", async () => {
    const { commands, world } = await testCommands({
      files: { "job.sh": "until [ -e go ]; do sleep 0.02; done; echo later; sleep 300" },
    });
    const log = join(world.root, "job.log");
    await commands.shell(`exec 3> ${log}; sh job.sh >&3 &`);
    world.write("go", "");
    await expect.poll(() => world.read(log), { timeout: 20_000 }).toBe("later\n");
  });

  test("do not follow a link that a command planted where a shared path goes", async () => {
    const { commands, script, world } = await testCommands({ files: { "~/target/keep": "" } });
    const shared = join(world.root, "shared");
    await script(`ln -s ${world.path("~/target")} ${shared}`);
    mkdirSync(shared);
    writeFileSync(join(shared, "file"), "host");
    expect((await commands.shell(`cat ${shared}/file`)).stdout).toBe("host");
    expect(readdirSync(world.path("~/target"))).toEqual(["keep"]);
  });
});
