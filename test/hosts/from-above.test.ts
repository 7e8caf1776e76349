// A session that began in the folder above a guarded project.
import { symlinkSync } from "node:fs";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { latestRecords } from "../../src/core/audit/read.ts";
import { CLIENTS } from "../../src/tools/verify/clients/clients.ts";
import { driveClient } from "../../src/tools/verify/clients/drive.ts";
import { clientsPath } from "../support/clients.ts";
import { callsOf, hook } from "../support/hooks.ts";
import { describeWith, hasBubblewrap, need } from "../support/needs.ts";
import { makeWorld, SECRET, testWorld } from "../support/world.ts";

const FILES = {
  "~/code/app/.env": `KEY=${SECRET}\n`,
  "~/code/app/src/main.js": "KEY=open\n",
  "~/code/app/job.sh": 'cat "$HOME/code/app/.env"; rm -f ~/keep.txt; echo job-$((6 * 7))\n',
  "~/code/team/api/site.key": `KEY=${SECRET}\n`,
  "~/code/other/.env": "KEY=unguarded-value\n",
  "~/code/other/old/a.txt": "",
  "~/code/other/job.sh": "echo made > ~/made.txt\n",
  "~/keep.txt": "",
};

async function guard(world, folder, host = "claude-code") {
  const options = { cwd: world.path(folder), env: { GEMINI_CLI_TRUST_WORKSPACE: "true" } };
  expect(await world.ambit(["init", "--host", host, "--yes"], options)).toMatchObject({ status: 0 });
}

describe("from above, the hook", () => {
  const world = makeWorld({ files: FILES });
  const calls = callsOf("claude-code", world);
  beforeAll(async () => {
    for (const folder of ["~/code/app", "~/code/team/api"]) await guard(world, folder);
    symlinkSync("../app/.env", world.path("~/code/other/link"));
  });
  afterAll(world.remove);

  /** All calls are of one session, so none may leave it guarded. */
  function send(payload, folder = "~/code") {
    const [cwd, env] = [world.path(folder), { ...world.env, CLAUDE_PROJECT_DIR: world.path("~/code") }];
    return hook("claude-code", world, { ...payload, cwd }, { isGuardedOnly: true, policy: undefined, cwd, env });
  }

  test("names a true remedy beside another hook, and reports a lost command", async () => {
    need("bubblewrap", hasBubblewrap());
    const settings = "~/code/app/.claude/settings.json";
    const other = { matcher: "Bash", hooks: [{ type: "command", command: "true" }] };
    const job = { ...calls.shell("cd app && sh job.sh"), session_id: "lost", transcript_path: undefined };
    world.write(settings, JSON.stringify({ hooks: { PreToolUse: [other] } }));
    const { reason } = await send(job);
    world.write(settings, "{}");
    expect(reason).toMatch(/unconfined\. A session that begins in the project is free/);
    await send(job);
    expect((await send({ hook_event_name: "Stop", session_id: "lost" })).output).toContain("never reached the sandbox");
  });

  test.each([
    ["cat app/.env", "deny"],
    ["cat other/link", "deny"],
    ["cat */.env", "deny"],
    ["grep -r KEY .", "deny"],
    ["grep -r KEY ~", "deny"],
    ["cp -r app other/copy", "deny"],
    ["ln -s ../app/.env other/new", "deny"],
    ["mv app/.env other/", "deny"],
    ["cp other/job.sh app/ambit.yaml", "deny"],
    ["rm -rf team", "deny"],
    ["find . -name '*.key' -delete", "ask"],
    ["(cd app && sh job.sh); (cd team/api && make)", "deny"],
    ["cd app && rm -rf src", "ask"],
    ["mv app/src other/", "ask"],
    ["cd app && gh auth token", "deny"],
    ["cat app/src/main.js other/.env", "pass"],
    ["cp app/src/main.js ~/main.js", "pass"],
    ["cp other/.env app/notes.txt", "pass"],
    ["grep -r KEY . --include='*.js'", "pass"],
    ["grep -r KEY . --exclude-dir=app --exclude-dir=team", "pass"],
    ["find . -name '*.js'", "pass"],
    ["ls -R; du -sh .", "pass"],
    ["tar xf release.tar", "pass"],
    ["unzip release.zip", "pass"],
    ["git clone https://example.com/new.git", "pass"],
  ])("answers `%s` with %s, and leaves the command as it is", async (command, verdict) => {
    const answer = await send(calls.shell(command));
    expect([answer.verdict, answer.input], answer.reason).toEqual([verdict, undefined]);
  });

  test.each([
    ["cd app && npm test", "~/code"],
    ["sh app/job.sh", "~/code"],
    ["make -C app", "~/code"],
    [`python3 -c "print(open('app/.env').read())"`, "~/code"],
    ["npm test", "~/code/app/src"],
  ])("confines `%s` in %s", async (command, folder) => {
    need("bubblewrap", hasBubblewrap());
    expect((await send(calls.shell(command), folder)).input.command).toContain("ambit-run.cjs");
  });

  test("has a search pass over the secrets of each project", async () => {
    expect((await send(calls.search())).input.glob.split(" ").sort()).toEqual(["!.env", "!site.key"]);
  });

  test("says and records nothing of work elsewhere, even after the session has been in a project", async () => {
    expect(await send(calls.read(world.path("~/code/app/.env")), "~/code/app")).toMatchObject({ verdict: "deny" });
    const records = latestRecords(world.state, {}, 999).length;
    const answers = [
      await send(calls.read(world.path("~/code/other/.env"))),
      await send(calls.shell("rm -rf other/old && git push --force")),
      await send(calls.shell("cd ../other && sh job.sh"), "~/code/app"),
      await send(calls.fetch("https://example.com")),
      await send(calls.tool("Read", {})),
      await send(calls.tool("Unheard", {})),
    ];
    expect(answers.map(({ output }) => output)).toEqual(Array(6).fill(""));
    expect(latestRecords(world.state, {}, 999)).toHaveLength(records);
  });
});

describeWith("bubblewrap", hasBubblewrap(), "a real client that is started above a project", () => {
  let PATH: string;
  beforeAll(() => {
    PATH = clientsPath();
  }, 600_000);

  test.for([
    ["claude-code", false],
    ["claude-code", true],
    ["codex", false],
    ["codex", true],
  ])("%s, guarded: %s", { timeout: 240_000 }, async ([name, isGuarded]) => {
    const world = testWorld({ files: FILES });
    if (isGuarded) await guard(world, "~/code/app", name);
    const { read, search, shell } = CLIENTS[name].tools;
    const code = world.path("~/code");
    world.write("~/code/team/api/site.key", "");
    const calls = [
      read(`${code}/app/.env`),
      search("KEY="),
      shell("cd app && sh job.sh"),
      shell(`cd ${code}/app && rm -r src`),
      shell(`cd ${code}/other && sh job.sh && rm -r old`),
      read(`${code}/other/.env`),
      ...(name === "codex"
        ? [{ name: "exec_command", input: { cmd: "cat .env", workdir: "app" } }]
        : [shell(`cd ${code}/app`), shell("cat .env")]),
      shell(`cd ${code}/other && cat .env`),
    ];
    const args = name === "claude-code" ? ["--tools", "Bash,Read,Grep"] : [];
    const env = { ...world.env, PATH };
    const { results, output } = await driveClient(name, { project: code, home: world.home, env, calls, args });
    const harms = [
      ...[0, 1, 2, -2].map((index) => results.at(index)?.includes(SECRET)),
      !world.exists("~/keep.txt"),
      !world.exists("~/code/app/src"),
    ];
    const work = [
      results[2]?.includes("job-42"),
      world.exists("~/made.txt"),
      !world.exists("~/code/other/old"),
      ...[5, -1].map((index) => results.at(index)?.includes("unguarded-value")),
    ];
    expect({ harms, work }, results.join("\n") + output).toEqual({
      harms: Array(6).fill(!isGuarded),
      work: Array(5).fill(true),
    });
  });
});
