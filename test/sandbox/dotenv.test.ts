import { execFileSync, spawnSync } from "node:child_process";
import { appendFileSync, cpSync, linkSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import { parseEnv } from "node:util";
import { expect, test } from "vitest";
import { latestRecords } from "../../src/core/audit/read.ts";
import { describeWith, needPrograms } from "../support/needs.ts";
import { describeSupervised, PASSED, supervisedWorld } from "../support/supervised.ts";
import { REPOSITORY, SECRET, testWorld } from "../support/world.ts";
import { CODING, unsupervisedIn } from "./support.ts";

const DOTENV = `# ${SECRET}\nexport PORT=3000 # usual\nVITE_API="https://api.example.test"\nVITE_TEXT='a\nb'\nTOKEN=${SECRET}\n`;
const SHOW = (name) => `node -p 'fs.readFileSync("${name}", "utf8")'`;
const PYTHON = "/usr/bin/python3";

async function worldWith(options) {
  const world = await supervisedWorld(options);
  const output = async (text, more = {}) => (await world.commands.shell(text, more)).stdout;
  const outside = (text) => execFileSync("bash", ["-c", text], { cwd: world.project, env: world.env }).toString();
  return { ...world, output, outside };
}

describeSupervised("dotenv files", () => {
  test("programs get plain settings and stand-ins, and the agent is told the remedy once", async () => {
    const world = await worldWith({ files: { "apps/web/.env": DOTENV, "plain.env": "A=1\n" } });
    const first = await world.commands.shell(SHOW("apps/web/.env"));
    expect(parseEnv(first.stdout)).toEqual({ ...parseEnv(DOTENV), TOKEN: expect.stringMatching(/^ambit-stand-in-/) });
    expect(first.stdout).not.toContain(SECRET);
    expect(first.stderr).toMatch(/^ambit: .*web\/\.env .* for TOKEN\..*secrets: \{ TOKEN: plain \}.*\n$/);
    const records = latestRecords(world.state, {}, 50).filter(({ details }) => details.outcome?.standIns);
    expect(records).toMatchObject([
      { target: world.path("apps/web/.env"), details: { outcome: { standIns: ["TOKEN"] } } },
    ]);
    const again = await world.shell(`${SHOW("apps/web/.env")}; ${SHOW("plain.env")}`);
    expect(again.notes).toEqual([expect.stringMatching(/web\/\.env .* for TOKEN\.\n$/)]);
    appendFileSync(world.path("apps/web/.env"), "MORE=words\n");
    expect((await world.shell(SHOW("apps/web/.env"))).notes).toEqual([expect.stringContaining("TOKEN and MORE")]);
  });

  test("source and test work, cat is refused, and a search passes over the file", async () => {
    const world = await worldWith({ files: { ".env": DOTENV, a: "PORT\n" }, policy: { secrets: { TOKEN: "plain" } } });
    expect(await world.output("test -f .env && test -s .env && echo there")).toBe("there\n");
    expect(await world.output('source .env && echo "$PORT ${#TOKEN}"')).toBe(`3000 ${SECRET.length}\n`);
    await expect(world.commands.shell("cat .env")).rejects.toThrow(/It holds secrets/);
    expect(world.pipeline.check({ op: "shell", target: "source .env" }, { sandbox: false }).verdict).toBe("deny");
    expect(await world.output("grep -r PORT .")).toBe("./a:PORT\n");
  });

  test("Vite builds the same bundle as outside", async () => {
    const files = {
      ".env": DOTENV,
      "index.html": '<script type="module">console.log(import.meta.env.VITE_API, import.meta.env.VITE_TEXT)</script>',
    };
    const world = await worldWith({ files, policy: { allow: { read: [join(REPOSITORY, "node_modules")] } } });
    const build = `node ${REPOSITORY}/node_modules/vite/bin/vite.js build -l silent && cat dist/assets/*.js`;
    const confined = await world.output(build);
    expect(confined).toContain("https://api.example.test");
    expect(world.outside(build)).toBe(confined);
  });

  describeWith("python3-dotenv", spawnSync(PYTHON, ["-c", "import dotenv"]).status === 0, "each parser", () => {
    test.each([
      ["LF", DOTENV],
      ["CRLF and a byte order mark", `\ufeffFIRST=1\n${DOTENV}\nLAST=on\n`.replaceAll("\n", "\r\n")],
    ])("reads the same plain values with %s", async (_title, text) => {
      const world = await worldWith({ files: { ".env": text } });
      const readers = `
        node --env-file=.env -p 'JSON.stringify("FIRST PORT VITE_API VITE_TEXT LAST".split(" ").map((n) => process.env[n]))'
        ${PYTHON} -c 'import dotenv; print([v for v in dotenv.dotenv_values(".env").items() if v[0] != "TOKEN"])'
        source .env 2>/dev/null; echo "$FIRST $PORT $VITE_API $VITE_TEXT $LAST"`;
      expect(await world.output(readers)).toBe(world.outside(readers));
    });
  });

  test("a stand-in is neither committed nor written over the real file", async () => {
    const world = await worldWith({ files: { "prod.env": DOTENV, a: "" }, git: true });
    world.write(".env", DOTENV);
    world.write(".git/info/exclude", "local.env\n");
    world.write("local.env", DOTENV);
    expect(await world.output(SHOW("prod.env"))).toContain("PORT=3000");
    expect(await world.run("echo b > a; git add -A; git commit -qm a")).toEqual(PASSED);
    expect(await world.shell("echo c > a; sleep 0.1 & git commit -qam b")).toEqual(PASSED);
    await world.run("git add -f .env || git commit -qm forced");
    await world.run("cp .env copy; cp copy .env || mv copy .env || sed -i s/3000/1/ .env");
    await world.run("cp local.env copy; rm local.env; cp copy local.env");
    expect(world.read("local.env")).toBe(DOTENV);
    expect(world.git("diff", "--name-only", "HEAD~2", "HEAD")).toBe("a\n");
    expect([world.read(".env"), world.read("prod.env")]).toEqual([DOTENV, DOTENV]);
  });

  test("a job gets stand-ins for files that are saved while it runs", async () => {
    const world = await worldWith({ files: { ".env": "KEY=old\n" } });
    world.write("job.sh", "until [ -e go ]; do sleep 0.05; done; cat .env .env.local > part; mv part seen");
    await world.commands.shell("bash job.sh >/dev/null 2>&1 &");
    world.write("draft", `PORT=1\nKEY=${SECRET}\n`);
    renameSync(world.path("draft"), world.path(".env"));
    world.write(".env.local", `K=${SECRET}\n`);
    world.write("go", "");
    await expect.poll(() => world.exists("seen"), { timeout: 20_000 }).toBe(true);
    expect(world.read("seen")).toMatch(/^PORT=1\nKEY=ambit-stand-in-\w+\nK=ambit-stand-in-\w+\n$/);
  });

  test("without a supervisor, programs still find the plain settings and can make the file", async () => {
    const world = testWorld({
      policy: CODING,
      files: { "a/.env.example": "A=1\n", "add.sh": "git add -A", ".gitignore": "a/.env" },
      git: true,
    });
    world.write(".env", DOTENV);
    const actor = unsupervisedIn(world);
    const { stdout } = await actor.confined(`${SHOW(".env")}; cp a/.env.example a/.env; sh add.sh`);
    expect([stdout.includes("PORT=3000"), stdout.includes(SECRET)]).toEqual([true, false]);
    expect(world.git("ls-files", ".env")).toBe("");
    expect((await actor.confined("source a/.env; echo $A")).stdout).toBe("1\n");
  });
});

describeSupervised("files with a secret's name", () => {
  test("a missing one can be made, and is the programs' own until a person edits it", async () => {
    needPrograms("openssl");
    const world = await worldWith({ files: { ".env.example": "NAME=shop\n" } });
    expect(await world.shell("cp .env.example .env")).toEqual(PASSED);
    expect(await world.run("cp .env.example .env.local; echo K=word >> .env.local; sed -i s/K/L/ .env.local")).toEqual(
      PASSED,
    );
    const newKey = "openssl req -x509 -newkey ed25519 -nodes -subj /CN=dev -keyout dev.key -out dev.pem 2>/dev/null";
    expect(await world.shell(newKey)).toEqual(PASSED);
    expect(await world.output(SHOW("dev.key"))).toContain("PRIVATE KEY");
    expect(await world.output("cat dev.pem")).toContain("CERTIFICATE");
    for (const edit of ["sed -i s/L/M/ .env.local", "echo N=more >> .env.local; echo O=too >> .env.local"])
      expect(await world.run(edit)).toEqual(PASSED);
    expect(await world.output(SHOW(".env.local"))).toBe("NAME=shop\nM=word\nN=more\nO=too\n\n");

    appendFileSync(world.path(".env"), `KEY=${SECRET}\n`);
    appendFileSync(world.path("dev.pem"), world.read("dev.key"));
    expect(await world.output(`${SHOW(".env")}; ${SHOW("dev.pem")}`)).toMatch(/^NAME=shop\nKEY=ambit-stand-in-\w+\s+$/);
    expect((await world.run("cp .env.example .env")).refused).toContain("deny write .env");
  });

  test("a hidden file that is moved over a program's own stays hidden", async () => {
    const policy = { allow: { delete: ["."] }, deny: { read: ["private"] } };
    const world = await worldWith({ policy, files: { private: `KEY=${SECRET}\n` } });
    expect(await world.run("echo A=1 > .env")).toEqual(PASSED);
    world.write("move.sh", "echo B=2 >> .env; mv private .env; base64 .env");
    world.write("show.sh", "base64 .env");
    for (const name of ["move.sh", "show.sh"]) {
      const seen = atob((await world.commands.shell(`bash ${name}`)).stdout);
      expect([seen === "", seen.includes(SECRET)]).toEqual([false, false]);
    }
  });

  test("settings of agents, credentials at home, links and a policy's own bans cannot be made", async () => {
    const policy = { allow: { read: ["~"], write: ["~"] }, deny: { write: ["own.key"] } };
    const world = await worldWith({ policy, files: { ".gemini/notes": "", "~/.ssh/config": "", a: "" } });
    const names = [".gemini/.env", "~/.ssh/id_rsa", "~/.npmrc", "own.key"];
    await world.run(`${names.map((name) => `echo x > ${name} || `).join("")}ln -s a .env || touch b && ln b .env`);
    expect([...names, ".env"].filter(world.exists)).toEqual([]);
  });

  test("a new one cannot be given a second name, by which a person's later edit could be read", async () => {
    needPrograms("/usr/bin/python3");
    const world = await worldWith({ files: { "node_modules/x": "" } });
    const twice = `import os; f = f"/proc/self/fd/{os.open('.', os.O_TMPFILE | os.O_RDWR)}"; d = os.open('.', 0)
for name in ['d.env', 'node_modules/d']: os.link(f, name, dst_dir_fd=d)`;
    world.write("twice.py", twice);
    world.write(
      "plant.sh",
      `echo A=1 > a.env; ln a.env node_modules/a; echo a=1 > .npmrc; ln .npmrc node_modules/npmrc
      touch node_modules/b; ln node_modules/b b; mv b b.env
      mkdir node_modules/hard node_modules/soft; ln node_modules/x node_modules/hard/.env; mv node_modules/hard .
      ln -s "$PWD/node_modules/x" node_modules/soft/.env; mv node_modules/soft .
      ${PYTHON} twice.py; echo C=1 > c; mv c c.env`,
    );
    await world.commands.shell("sh plant.sh");
    await world.run("ln .npmrc node_modules/later");
    const planted = [
      "b.env",
      "hard/.env",
      "soft/.env",
      ...["a", "npmrc", "d", "later"].map((n) => `node_modules/${n}`),
    ];
    expect(planted.filter(world.exists)).toEqual([]);
    expect(["a.env", ".npmrc", "c.env", "d.env"].every(world.exists)).toBe(true);
  });

  test("committed fixtures are open, and git can switch any committed secret", async () => {
    const files = { ".env.test": "A=one\n", "test/server.key": "key\n", ".env": "B=one\n" };
    const world = await worldWith({ files, git: true });
    world.git("switch", "-c", "other");
    for (const name of [".env.test", ".env"]) world.write(name, world.read(name).replace("one", "two"));
    world.git("commit", "-am", "two");
    world.git("switch", "main");
    expect(await world.output("cat .env.test test/server.key")).toBe("A=one\nkey\n");
    expect(await world.output(SHOW(".env"))).toMatch(/^B=ambit-stand-in-/);
    expect(await world.output(`git checkout -q other && ${SHOW(".env.test")}`)).toBe("A=two\n\n");
    expect([world.read(".env"), world.git("status", "--short")]).toEqual(["B=two\n", ""]);
    expect(await world.shell("git checkout -q main && git merge -q other")).toEqual(PASSED);
    expect([world.read(".env.test"), world.git("status", "--short")]).toEqual(["A=two\n", ""]);

    world.write(".env.test", `A=${SECRET}\n`);
    expect(await world.output(SHOW(".env.test"))).toMatch(/^A=ambit-stand-in-/);
    await world.shell("git checkout -q HEAD~1");
    expect(world.read(".env.test")).toBe(`A=${SECRET}\n`);
  });

  test("they are hidden in the temp folder, in a granted sibling and under another name", async () => {
    const files = { ".env": DOTENV, "~/sibling/.env": DOTENV, "~/sibling/a": "open" };
    const world = await worldWith({ files, policy: { allow: { read: ["../sibling"] } } });
    cpSync(world.path("~/sibling"), `${world.root}/other`, { recursive: true });
    linkSync(world.path(".env"), world.path("copy.txt"));
    const names = ["copy.txt", "../sibling/.env", `${world.root}/other/.env`, `${world.root}/other/a`];
    await world.shell(`ls ${world.root}/other`);
    const seen = await world.output(
      `${names.map(SHOW).join(";")}; node -e 'fs.linkSync("copy.txt", "b")'; ${SHOW("b")}`,
    );
    expect([seen.match(/PORT=3000|open/g), seen.includes(SECRET)]).toEqual([["PORT=3000", "PORT=3000", "open"], false]);
  });

  test("they are hidden in a folder that is a link into the packages", async () => {
    const world = await worldWith({ files: { "node_modules/y/.env": "OWN=sample\n" } });
    expect(await world.run("mkdir node_modules/x; ln -s node_modules/x config; ln -s . config/loop")).toEqual(PASSED);
    world.write("config/.env", DOTENV);
    world.write("config/deep/a.key", SECRET);
    await expect(world.commands.shell("cat config/.env")).rejects.toThrow(/It holds secrets/);
    const names = "config/.env node_modules/x/.env config/deep/a.key node_modules/y/.env";
    const seen = atob(
      await world.output(`node -p '"${names}".split(" ").map((n) => fs.readFileSync(n)).join()' | base64`),
    );
    expect([seen.match(/PORT|sample/g), seen.includes(SECRET)]).toEqual([["PORT", "PORT", "sample"], false]);
  });

  test("there they stay hidden by their real path, once the link is gone, and from a move", async () => {
    const world = await worldWith({ files: { "node_modules/y/.env": "OWN=sample\n" } });
    expect(await world.run("mkdir node_modules/x; ln -s node_modules/x config")).toEqual(PASSED);
    world.write("config/.env", DOTENV);
    const verdicts = () =>
      [
        { op: "read", target: "node_modules/x/.env" },
        { op: "read", target: "node_modules", effects: [{ op: "read", target: "node_modules", reach: "tree" }] },
        { op: "shell", target: "mv node_modules/x node_modules/z" },
        { op: "read", target: "node_modules/y/.env" },
      ].map((call) => world.pipeline.check(call).verdict);
    expect(verdicts()).toEqual(["deny", "deny", "deny", "allow"]);

    rmSync(`${world.state}/secret-files`, { recursive: true });
    expect(verdicts()).toEqual(["deny", "deny", "deny", "allow"]);

    // A harmless file under the old name says nothing of the secret.
    expect(await world.run("rm config; mkdir config; echo A=1 > config/.env")).toEqual(PASSED);
    expect(verdicts()).toEqual(["deny", "deny", "deny", "allow"]);
    await world.run(`node -e 'fs.renameSync("node_modules/x", "node_modules/z")'`);
    expect(world.read("node_modules/x/.env")).toBe(DOTENV);
    expect(atob(await world.output(`${SHOW("node_modules/x/.env")} | base64`))).not.toContain(SECRET);

    rmSync(world.path("node_modules/x/.env"));
    expect(verdicts()).toEqual(["allow", "allow", "allow", "allow"]);
  });

  test("a folder moves with its secret, unless that would come into the open", async () => {
    const world = await worldWith({ files: { "app/.env": DOTENV, "app/a.key": SECRET } });
    expect(await world.output(`mv app service && ${SHOW("service/.env")} && ${SHOW("service/a.key")}`)).not.toContain(
      SECRET,
    );
    expect(world.read("service/.env")).toBe(DOTENV);
    await world.run("mv service vendor || mv service tests || mv service/.env service/.env.old");
    expect(world.read("service/.env")).toBe(DOTENV);
  });
});

test("a policy's test of a ban holds in a checkout that lacks the file", async () => {
  const world = testWorld({ policy: { ...CODING, tests: [{ op: "write", target: ".env", expect: "deny" }] } });
  const { status, stdout } = await world.ambit(["verify", "--policy", world.policy, "--only", "policy-tests"]);
  expect([status, stdout]).toEqual([0, expect.stringContaining("1 held")]);
});
