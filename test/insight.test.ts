import { execFileSync } from "node:child_process";
import { describe, expect, test } from "vitest";
import { parse } from "yaml";
import { openPipeline } from "../src/core/gate/pipeline.ts";
import { CLIENTS } from "../src/tools/verify/clients/clients.ts";
import { driveClient } from "../src/tools/verify/clients/drive.ts";
import { clientsPath } from "./support/clients.ts";
import { describeWith, hasBubblewrap } from "./support/needs.ts";
import { appendRecords } from "./support/records.ts";
import { AMBIT, testWorld } from "./support/world.ts";

const FILES = {
  "src/a.ts": "",
  "docs/a.md": "",
  ".env": "",
  "~/notes/a.txt": "",
  "~/notes/b.txt": "",
  "~/.gitconfig": "",
};
const CODING = "version: 1\nextends: [coding]\nallow:\n  network: [a.test, unused.test]\n";

const callOf = (text) => ({ op: text.split(" ")[0], target: text.slice(text.indexOf(" ") + 1) });

/** Decides and records calls such as `read src/a.ts`. Nothing is carried out. */
async function record(world, calls, options = {}) {
  const pipeline = await openPipeline({
    policy: world.policy,
    cwd: world.project,
    env: world.env,
    sandbox: false,
    ...options,
  });
  for (const call of calls)
    await pipeline.admit(callOf(call.replace("~", world.home)), { keep: false }).catch(() => {});
  await pipeline.close();
}

async function learned(world, args = ["--policy", "ambit.yaml"]) {
  const { status, stdout, stderr } = await world.ambit(["learn", "--sandbox", "off", ...args]);
  expect(status, stderr).toBe(0);
  world.write("proposed.yaml", stdout);
  const pipeline = await openPipeline({ policy: "proposed.yaml", cwd: world.project, env: world.env, sandbox: false });
  const verdict = (call) => pipeline.check(callOf(call.replace("~", world.home))).verdict;
  return { text: stdout, stderr, policy: parse(stdout), verdict };
}

async function replayed(world, policy) {
  world.write("~/elsewhere/new.yaml", JSON.stringify(policy));
  return JSON.parse((await world.ambit(["replay", "--policy", world.path("~/elsewhere/new.yaml"), "--json"])).stdout);
}

const changesIn = ({ changes }) =>
  changes.map(({ from, to, op, subject, calls }) => `${from}>${to} ${op} ${subject} ${calls}`).sort();

describe("ambit learn", () => {
  test("covers what passed, and nothing that was refused or left open", async () => {
    const world = testWorld({ policy: CODING, files: FILES, git: true });
    const work = [
      "read src/a.ts",
      "read ~/.gitconfig",
      "write src/b.ts",
      "shell git -C src log | head",
      "shell gh pr view 1",
      "network https://a.test/x",
    ];
    await record(world, [...work, "read .env", "network refused.test"]);
    await record(world, ["read ~/notes/a.txt", "shell docker ps", "read ~"], { confirm: () => true });
    await record(world, ["network pending.test"], { confirm: () => ({ pending: "later" }) });

    const within = await learned(world);
    expect([...work, "read ~/notes/a.txt"].map(within.verdict)).toEqual([...work.map(() => "allow"), "ask"]);
    expect(within.policy.allow).toMatchObject({ spawn: ["git log", "head"], shell: ["gh pr view", "$STATUS"] });

    const { verdict, text, policy } = await learned(world, ["--policy", "ambit.yaml", "--approved"]);
    for (const call of [...work, "read ~/notes/a.txt", "write src/c.ts"]) expect(verdict(call), call).toBe("allow");
    const others = [
      "read .env",
      "read ~",
      "read ~/notes/b.txt",
      "write docs/a.md",
      "shell git commit",
      "shell gh pr list",
    ];
    for (const call of [...others, "network refused.test", "network pending.test", "network unused.test"]) {
      expect(verdict(call), call).toBe("deny");
    }
    expect(policy.ask.shell[0].match).toContain("git push");
    expect(text).toMatch(/never used:[\s\S]*ambit.yaml:4, network: unused.test\n/);
    expect(text).toMatch(/read ~ \(1 call\): a rule for it would be too wide/);
    expect(world.read("ambit.yaml")).toBe(CODING);
  });

  test("keeps bans, exceptions and settings, and narrows the widest grants", async () => {
    const policy = {
      extends: "./team/base.yaml",
      allow: {
        read: "/",
        write: [{ match: ".", except: "src/vendor" }],
        delete: "**/*.log",
        shell: "*",
        network: "*:*",
      },
      audit: { reads: "full" },
    };
    const world = testWorld({ policy, files: { ...FILES, "team/base.yaml": "deny: { write: [../src/frozen] }" } });
    const inHome = Array.from({ length: 40 }, (_, index) => `read ~/file-${index}`);
    const sources = Array.from({ length: 200 }, (_, index) => `write src/part-${index}/a.ts`);
    await record(world, [
      ...inHome,
      ...sources,
      "read .env",
      "delete a.log",
      "shell npm test",
      "shell node build.js",
      "shell node -e 0",
      "network a.test:8443",
    ]);

    const { policy: proposed, verdict } = await learned(world);
    expect(proposed).toMatchObject({ extends: ["secrets"], audit: { reads: "full" }, deny: { write: ["src/frozen"] } });
    expect(proposed.allow).toMatchObject({
      write: [{ match: "src", except: ["src/vendor"] }],
      delete: ["**/*.log"],
      shell: ["node build.js", "npm test"],
      network: ["a.test:8443"],
    });
    expect(["read ~/file-1", "read ~/notes/a.txt", "read .env"].map(verdict)).toEqual(["allow", "deny", "deny"]);
  });

  test("a name stays a name, whatever it holds", async () => {
    const world = testWorld({ policy: { otherwise: "ask", allow: { read: "src" } } });
    const names = ["*", "{a,b}", "$TEMP", "!a", "a: #b", "a\nallow: x", "\u001b[2J", "a\u202eb", "true", "a\\*"];
    await record(
      world,
      names.map((name) => `write ${name}`),
      { confirm: () => true },
    );
    const { verdict, text } = await learned(world, ["--approved"]);
    for (const name of names) expect(verdict(`write ${name}`), name).toBe("allow");
    expect(["write a", "write /tmp/a"].map(verdict)).toEqual(["deny", "deny"]);
    expect(text).not.toContain("\u001b");
  });

  test("lists the unused grants of a file that a program named, and keeps its settings", async () => {
    const alerts = [{ command: ["true"] }, { freeze: { after: 3 } }];
    const world = testWorld({ policy: { allow: { write: ["src", "docs"] }, alerts } });
    await record(world, ["write src/a.ts"]);
    const { text, policy, stderr } = await learned(world, []);
    expect(policy).toEqual({ version: 1, extends: ["secrets"], otherwise: "deny", allow: { write: ["src"] }, alerts });
    expect(text).toContain("ambit.yaml:1, write: docs");
    expect(stderr).toContain(`Compared with ${world.policy}`);
  });

  test("proposes nothing from another project's records", async () => {
    const world = testWorld({ policy: CODING });
    appendRecords(world.state, [{ details: { project: "/elsewhere" } }]);
    expect(await world.ambit(["learn"])).toMatchObject({ status: 1, stdout: "" });
  });

  test("takes a transcript as people save it, and passes over what is torn or unanswered", async () => {
    const world = testWorld({ files: FILES, git: true });
    const line = (block) => JSON.stringify({ cwd: "/work/on/a/laptop", message: { content: [block] } });
    const use = (id, command) => line({ type: "tool_use", id, name: "Bash", input: { command } });
    const result = (id, more) => line({ type: "tool_result", tool_use_id: id, content: "", ...more });
    const lines = [
      use(1, "cat /work/on/a/laptop/src/a.ts"),
      result(1),
      "",
      "null",
      '{"torn',
      use(2, "wc docs/a.md"),
      result(2, { is_error: true }),
      use(3, "ls"),
    ];
    world.write("~/saved.jsonl", `\ufeff${lines.join("\r\n")}`);
    const { policy, stderr } = await learned(world, [world.path("~/saved.jsonl")]);
    expect(policy.allow).toEqual({ read: ["src"], spawn: ["cat"] });
    expect(stderr).toContain("1 damaged line");
  });
});

describeWith("bwrap", hasBubblewrap(), "transcripts of real clients", () => {
  test.each(["claude-code", "codex"])("%s", { timeout: 600_000 }, async (name) => {
    const world = testWorld({ files: FILES, git: true });
    const { shell, write } = CLIENTS[name].tools;
    const refused = write(world.path("~/refused.txt"), "x\n");
    const drive = (calls, asking) =>
      driveClient(name, {
        project: world.project,
        home: world.home,
        env: { PATH: clientsPath() },
        calls,
        asking,
        args: asking && name === "codex" ? ["-s", "read-only"] : [],
      });
    await drive(
      [write(world.path("src/b.ts"), "x\n"), shell("wc docs/missing.md"), shell("cat .env"), shell("nl ~/notes/a.txt")],
      false,
    );
    await drive([refused], true);

    const { policy, stderr, text } = await learned(world, []);
    expect(policy.allow).toEqual({ read: ["docs"], write: ["src"], spawn: ["nl", "wc"] });
    expect(stderr).toMatch(
      /would have refused: 1 call\n.*read \.env[\s\S]*would have asked about: 1 call\n.*read ~\/notes/,
    );
    expect(text + stderr).not.toContain("refused.txt");
  });
});

describe("ambit replay", () => {
  test("groups what changes, by the effects that commands had then", async () => {
    const world = testWorld({ policy: CODING, files: { ...FILES, "dist/a.js": "" }, git: true });
    const calls = [
      "shell rm dist/*.js",
      "write src/b.ts",
      "write src/c.ts",
      "shell git -C src log",
      "network b.test",
      "read docs/a.md",
      "shell grep -r x src",
    ];
    await record(world, calls);
    execFileSync("mv", [world.path("dist/a.js"), world.path("dist/secret.js")]);

    expect(await replayed(world, parse(CODING))).toMatchObject({ changed: 0, unchanged: calls.length });
    const deny = { delete: "dist/a.js", write: "src", read: "src/a.ts" };
    const report = await replayed(world, {
      extends: "coding",
      allow: { network: "b.test" },
      ask: { spawn: "git log" },
      deny,
    });
    expect(changesIn(report)).toEqual([
      "allow>ask spawn git log 1",
      "allow>deny delete dist 1",
      "allow>deny read src 1",
      "allow>deny write src 2",
      "ask>allow network b.test:443 1",
    ]);
  });

  test("keeps a guard's narrowing, and says what it cannot replay", async () => {
    const world = testWorld({ policy: CODING, files: FILES });
    await record(world, ["write docs/a.md"], { narrowings: [{ allow: { write: ["src"] } }] });
    await record(world, ["read docs/a.md", "network ://", `shell echo ${"a ".repeat(20_000)}`]);
    const report = await replayed(world, { allow: { read: "docs/*.md", write: "." } });
    expect(report).toMatchObject({ changed: 0, unchanged: 1 });
    expect(report.notReplayed.map(({ reason }) => reason)).toEqual(
      [/only in part/, /an error/, /too long/].map((pattern) => expect.stringMatching(pattern)),
    );
  });
});

describe("ambit diff", () => {
  test("compares files in different folders, and pipes, as policies of one project", async () => {
    const old = "extends: [./base.yaml]\nallow: { write: [src] }\n";
    const world = testWorld({
      policy: old,
      files: { "base.yaml": "allow: { read: [.] }", "~/old/copy.yaml": old },
      git: true,
    });
    const same = await world.ambit(["diff", world.path("~/old/copy.yaml"), "ambit.yaml", "--fail-on-widening"]);
    expect(same).toMatchObject({ status: 0, stdout: "The two policies mean the same.\n" });

    world.write("ambit.yaml", old.replace("[src]", "[src, docs]"));
    const script = '"$0" "$1" diff <(git show HEAD:ambit.yaml) ambit.yaml --fail-on-widening; echo "status $?"';
    const output = execFileSync("bash", ["-c", script, process.execPath, AMBIT], {
      cwd: world.project,
      env: world.env,
    });
    expect(String(output)).toMatch(
      /^Wider: 1 change\n +deny → allow +write docs.*allow.write docs \(ambit.yaml:2\).*\nstatus 1\n$/,
    );
    expect((await world.ambit(["diff", world.path("~/old/copy.yaml"), "ambit.yaml"])).status).toBe(0);
    expect((await world.ambit(["diff", "missing.yaml", "ambit.yaml"])).status).toBe(2);
  });
});
