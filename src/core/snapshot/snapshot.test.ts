import { chmodSync, readdirSync, rmSync } from "node:fs";
import { expect, onTestFinished, test, vi } from "vitest";
import { testCommands } from "../../../test/sandbox/commands.ts";
import { CODING, describeSupervised, unsupervisedIn } from "../../../test/sandbox/support.ts";
import { SECRET, testWorld } from "../../../test/support/world.ts";
import { Review } from "../../ui/review/review.ts";
import { Undoing } from "../../ui/review/undoing.ts";
import { latestRecords } from "../audit/read.ts";
import { guardedFs } from "../files/fs.ts";
import { BubblewrapSandbox } from "../sandbox/linux/bubblewrap.ts";
import { Session } from "../sandbox/session.ts";

const PATIENT = { timeout: 20_000 };
const WAIT = "until [ -e go ]; do sleep 0.02; done";

/** A session that is given its sandbox has no supervisor. */
const atSnapshot = (options = {}) =>
  testCommands({ ...options, session: (state) => new Session(state, { open: BubblewrapSandbox.open }) });
const idAfter = (command, text) => new RegExp(`ambit ${command} (\\w+)`).exec(text)[1];
const refusals = (world, op) => latestRecords(world.state, { op, result: "denied" }, 9);

describeSupervised("at the level snapshot, a command", () => {
  const direct = { background: true };

  test("still cannot read a secret, change the policy or a hook, or move them away", async () => {
    const policy = { ...CODING, deny: { read: ["config/secret"] } };
    const { script, world } = await atSnapshot({
      policy,
      files: { ".env": SECRET, "config/secret": SECRET },
      git: true,
    });
    const before = world.read("ambit.yaml");
    const { stdout } = await script(
      "cat .env; mv config c; mv .git g; echo > ambit.yaml; echo > .git/hooks/pre-commit; echo ok > made",
      direct,
    );
    expect(stdout).toBe("");
    expect([world.read("ambit.yaml"), world.read("made")]).toEqual([before, "ok\n"]);
    expect(["c", "g", ".git/hooks/pre-commit"].filter(world.exists)).toEqual([]);
  });

  test("cannot add to a folder of settings, and leaves alone what the user adds there", async () => {
    const job = "until [ -e go ]; do sleep 0.02; done; echo {} > .claude/settings.json";
    const { script, world } = await atSnapshot({ files: { ".claude/notes.md": "" } });
    const running = script(`touch began; ${job}`, direct);
    await expect.poll(() => world.exists("began"), { timeout: 20_000 }).toBe(true);
    world.write(".claude/settings.local.json", "{}");
    world.write("go", "");
    expect((await running).stderr).toContain("Read-only file system");
    expect(readdirSync(world.path(".claude")).sort()).toEqual(["notes.md", "settings.local.json"]);
  });

  test("can commit beside a secret, shows git no change in one, and leaves no mark in the index", async () => {
    const { commands, script, world } = await atSnapshot({ files: { ".env.test": "committed" }, git: true });
    world.write("new.txt", "");
    const result = await commands.shell("git add -A && git commit -qam more");
    expect(result).toMatchObject({ exitCode: 0, stderr: "" });
    for (const name of [".env.test", ".env"]) world.write(name, SECRET);
    expect(await commands.shell("git status --short")).toMatchObject({ exitCode: 0, stdout: "" });
    expect([world.git("show", "HEAD:.env.test"), world.read(".env.test")]).toEqual(["committed", SECRET]);
    expect(world.git("ls-files", "-t")).toBe("H .env.test\nH ambit.yaml\nH new.txt\n");
    expect((await script("cat .env.test")).stdout).toBe("");
  });

  test("waits under an id in a project that is too large", async () => {
    const policy = { ...CODING, undo: { maxCallMegabytes: 0.1 } };
    const files = { "data/video": "x".repeat(200_000), "go.sh": "touch ran" };
    const { commands, world } = await atSnapshot({ policy, files });
    const { message } = await commands.shell("sh go.sh").catch((error) => error);
    expect(message).toMatch(/largest part is \S+data\/video.*undo\.skip/);
    expect(world.exists("ran")).toBe(false);
    await new Review(world.env).approve(idAfter("approve", message));
    await commands.shell("sh go.sh");
    expect(world.exists("ran")).toBe(true);
  });
});

describeSupervised("at the level snapshot, a delete", () => {
  test("is told of and left as it is, unless it is allowed or a move", async () => {
    const files = { "src/a": "a", "lib/b": "b", "old.log": "", "dist/d": "" };
    const { script, world } = await atSnapshot({ policy: { ...CODING, allow: { delete: ["*.log"] } }, files });
    const { exitCode, stderr } = await script("rm -r src old.log dist; mv lib moved");
    expect(stderr).toContain(`No rule allows deleting ${world.path("src/a")}, which`);
    expect(stderr).toContain("cannot tell who");
    expect([exitCode, world.exists("src")]).toEqual([0, false]);
    expect(refusals(world, "delete")).toMatchObject([{ target: world.path("src/a") }]);
    await new Undoing(world.env).undo(idAfter("undo", stderr));
    expect(world.read("src/a")).toBe("a");
  });

  test("is git's where git no longer expects the file and can bring it back", async () => {
    const { script, world } = await atSnapshot({ files: { kept: "kept" }, git: true });
    world.git("switch", "-c", "topic");
    world.write("topic.txt", "topic");
    world.git("add", ".");
    world.git("commit", "-m", "topic");
    const { stderr } = await script("git switch -q main; rm kept");
    expect(world.exists("topic.txt")).toBe(false);
    expect(stderr).toContain(`deleting ${world.path("kept")}, which`);
  });

  test("by a job is told of when that has ended, and another call's is not", async () => {
    const files = { a: "a", b: "b", "job.sh": `${WAIT}; rm a` };
    const { commands, pipeline, world } = await atSnapshot({ files, confirm: () => true });
    await commands.shell("sh job.sh &");
    await guardedFs(pipeline).rm("b");
    world.write("go", "");
    await expect.poll(() => refusals(world, "delete"), PATIENT).toHaveLength(1);
    const { stderr } = await commands.shell("sh -c true; sh /dev/null");
    expect(stderr).toContain(`deleting ${world.path("a")}, which`);
    await new Undoing(world.env).undo(idAfter("undo", stderr));
    expect(["a", "b"].filter(world.exists)).toEqual(["a"]);
  });

  test("by a server that writes directly is told of with its request", async () => {
    const { commands, pipeline, world } = await testCommands({ files: { a: "a" } });
    const server = await commands.serve("sh", ["-c", `${WAIT}; rm a; sleep 300`], { writesDirectly: true });
    const { notes } = await server.during(await pipeline.admit({ op: "read", target: "a" }), pipeline, () => {
      world.write("go", "");
      return vi.waitUntil(() => !world.exists("a"), PATIENT);
    });
    await new Undoing(world.env).undo(idAfter("undo", notes.join()));
    expect(world.read("a")).toBe("a");
  });
});

describeSupervised("at the level snapshot, an overwrite", () => {
  test("by a call that leaves a job is undone, and an edit beside the job is not", async () => {
    const files = { notes: "mine", draft: "first", "job.sh": WAIT, "spoil.sh": "echo oops > notes" };
    const { commands, world } = await atSnapshot({ files });
    await commands.shell("sh job.sh & sh spoil.sh");
    world.write("draft", "second");
    await commands.close();
    const [job, call] = new Undoing(world.env).list({ count: 9 });
    const refused = await world.ambit(["undo", job.id, "--yes"]);
    expect(refused).toMatchObject({ status: 1, stdout: expect.stringContaining("draft (may be your own edit)") });
    await world.ambit(["undo", call.id, "--yes"]);
    expect(["notes", "draft"].map(world.read)).toEqual(["mine", "second"]);
  });

  test("beside a background command that has run for long is undone only by force", async () => {
    const { script, world } = await atSnapshot({ files: { notes: "mine" } });
    const running = script(`echo oops > notes; ${WAIT}`, { background: true });
    await expect.poll(() => world.read("notes"), PATIENT).toBe("oops\n");
    const now = Date.now;
    const later = vi.spyOn(Date, "now").mockImplementation(() => now() + 60_000);
    onTestFinished(() => later.mockRestore());
    world.write("go", "");
    await running;
    expect((await world.ambit(["undo", "--yes"])).status).toBe(1);
    await world.ambit(["undo", "--yes", "--force"]);
    expect(world.read("notes")).toBe("mine");
  });
});

describeSupervised("at the level snapshot, a new protected file", () => {
  test("stays, and stops its project in every process until it is approved", async () => {
    const world = testWorld({ policy: CODING, files: { "make.sh": "echo {} > .mcp.json", "~/other/a": "" } });
    const { ambit, confined } = unsupervisedIn(world);
    const id = idAfter("approve", (await confined("sh make.sh")).stderr);
    const refused = await confined("echo hi");
    expect(refused.status).toBe(126);
    expect(refused.stderr).toMatch(new RegExp(`\\.mcp\\.json is protected.*${id}`));
    expect((await ambit(["check", "read", "make.sh", "--policy", world.policy])).stdout).toContain(id);
    world.write("~/other/ambit.yaml", JSON.stringify(CODING));
    expect((await confined("echo hi", world.path("~/other"))).status).toBe(0);
    expect((await ambit(["approvals"])).stdout).toContain(`${id}  write ${world.path(".mcp.json")}`);
    await ambit(["approve", id]);
    expect([(await confined("echo hi")).stdout, world.read(".mcp.json")]).toEqual(["hi\n", "{}\n"]);
  });

  test.each([false, true])("stops it until it is removed (rejected: %s)", async (isRejected) => {
    const { script, pipeline, world } = await atSnapshot();
    const review = new Review(world.env);
    const id = idAfter("approve", (await script("echo {} > .mcp.json")).stderr);
    expect(refusals(world, "write")).toMatchObject([{ details: { approvalId: id } }]);
    if (isRejected) await review.reject(id);
    await expect(guardedFs(pipeline).readFile("ambit.yaml")).rejects.toThrow(id);
    rmSync(world.path(".mcp.json"));
    expect(pipeline.check({ op: "read", target: "ambit.yaml" }).verdict).toBe("allow");
    expect(await review.waiting()).toEqual([]);
  });

  test("is noticed beside a job that runs on, and is asked about once", async () => {
    const { commands, pipeline, world } = await atSnapshot({ files: { "job.sh": "sleep 300" } });
    const review = new Review(world.env);
    await commands.shell("sh job.sh &");
    world.write(".mcp.json", "mine");
    await expect.poll(() => review.waiting(), PATIENT).toHaveLength(1);
    await review.approve((await review.waiting())[0].id);
    await commands.close();
    expect([pipeline.check({ op: "read", target: "job.sh" }).verdict, world.read(".mcp.json")]).toEqual([
      "allow",
      "mine",
    ]);
  });

  test("keeps a trusted command of the same call from running", async () => {
    const policy = { ...CODING, allow: { shell: ["date"] } };
    const { commands } = await atSnapshot({ policy, files: { "make.sh": "echo {} > .mcp.json" } });
    expect(await commands.shell("sh make.sh; date")).toMatchObject({ exitCode: 126, stdout: "" });
  });

  test.each([
    ["true", "allow"],
    ["echo x > .git/hooks/pre-commit", "deny"],
    ["git config core.pager x", "deny"],
  ])("after `git init` and `%s` leaves the verdict at %s", async (more, verdict) => {
    const { script, pipeline } = await atSnapshot();
    await script(`git init -q; ${more}`);
    expect(pipeline.check({ op: "read", target: "ambit.yaml" }).verdict).toBe(verdict);
  });
});

test.runIf(process.platform === "linux").each([
  ["0.8.0", true],
  ["0.11.0", true],
  ["0.12.0", false],
])("doctor remarks on bubblewrap %s: %s", async (version, isNamed) => {
  const world = testWorld({ policy: CODING, files: { "~/old/bwrap": `#!/bin/sh\necho bubblewrap ${version}` } });
  chmodSync(world.path("~/old/bwrap"), 0o755);
  const { status, stdout } = await world.ambit(["doctor"], { env: { PATH: `${world.path("~/old")}:/usr/bin:/bin` } });
  expect([status, stdout.includes("CVE-2026-87766")]).toEqual([0, isNamed]);
});
