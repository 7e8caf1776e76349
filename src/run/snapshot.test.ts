import { readdirSync } from "node:fs";
import { expect, test } from "vitest";
import { testCommands } from "../../test/sandbox/commands.ts";
import { CODING, describeSupervised, uniqueSleep } from "../../test/sandbox/support.ts";
import { SECRET } from "../../test/support/world.ts";
import { latestRecords } from "../audit/read.ts";
import { guardedFs } from "../files/fs.ts";

describeSupervised("a command that writes directly", () => {
  const direct = { background: true };

  test("still cannot read a secret, change the policy or a hook, or move them away", async () => {
    const policy = { ...CODING, deny: { read: ["config/secret"] } };
    const { script, world } = await testCommands({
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

  test("loses a protected file that it made, and keeps a new repository", async () => {
    const { script, world } = await testCommands();
    const { stderr } = await script("echo {} > .mcp.json; git init -q", direct);
    expect(stderr).toContain(".mcp.json is protected");
    expect([world.exists(".mcp.json"), world.exists(".git/config")]).toEqual([false, true]);
  });

  test("can commit beside a tracked secret, and leaves no mark in the index", async () => {
    const policy = { ...CODING, allow: { shell: ["date"] } };
    const { commands, world } = await testCommands({ policy, files: { ".env.test": SECRET }, git: true });
    world.write("new.txt", "");
    expect(await commands.shell("git add -A && git commit -qm more && date")).toMatchObject({
      exitCode: 0,
      stderr: "",
    });
    expect(world.git("show", "HEAD:.env.test")).toBe(SECRET);
    expect(world.git("ls-files", "-t")).toBe("H .env.test\nH ambit.yaml\nH new.txt\n");
  });

  test("has its deletes undone, those after its call returned too", async () => {
    const { script, world } = await testCommands({ files: { "src/a": "a" } });
    await script(`(until [ -e go ]; do sleep 0.02; done; rm -r src; ${uniqueSleep()}) &`, direct);
    await script("true");
    world.write("go", "");
    await expect.poll(() => world.exists("src"), { timeout: 20_000 }).toBe(false);
    await world.ambit(["undo", "--yes", "--policy", world.policy]);
    expect(world.read("src/a")).toBe("a");
  });

  test("has a refused delete put back at once, and keeps its moves and its allowed deletes", async () => {
    const files = { "src/deep/a": "a", "lib/b": "b", c: "c", "old.log": "", "dist/d": "" };
    const { script, world } = await testCommands({ policy: { ...CODING, allow: { delete: ["*.log"] } }, files });
    const { stderr } = await script("rm -r src old.log dist; mv lib moved; rm c; echo new > fresh", direct);
    expect(stderr).toContain(`deleted ${world.path("c")} and ${world.path("src")}. The policy does not allow`);
    expect(["src/deep/a", "c", "moved/b", "fresh"].map(world.read)).toEqual(["a", "c", "b", "new\n"]);
    expect(["lib", "old.log", "dist"].filter(world.exists)).toEqual([]);
    expect(latestRecords(world.state, { op: "delete", result: "denied" }, 9)).toHaveLength(1);
  });

  test("keeps what git removed for another branch", async () => {
    const { script, world } = await testCommands({ files: { kept: "" }, git: true });
    world.git("switch", "-c", "topic");
    world.write("topic.txt", "");
    world.git("add", ".");
    world.git("commit", "-m", "topic");
    await script("sleep 0.02; git switch -q main; rm kept", direct);
    expect(["topic.txt", "kept"].filter(world.exists)).toEqual(["kept"]);
  });

  test.each([
    ["has ended", "true"],
    ["runs on", "sleep 300"],
  ])("is judged again for a job that %s, and the next call tells of it", async (_how, rest) => {
    const job = `until [ -e go ]; do sleep 0.02; done; rm -r src; echo {} > .mcp.json; touch done; ${rest}`;
    const { commands, world } = await testCommands({ files: { "src/a": "a", "job.sh": job } });
    await commands.shell("sh job.sh &");
    world.write("go", "");
    await expect.poll(() => world.exists("done"), { timeout: 20_000 }).toBe(true);
    const { stdout, stderr } = await commands.shell("cat src/a");
    expect([stdout, world.exists(".mcp.json")]).toEqual(["a", false]);
    expect(stderr).toMatch(/\.mcp\.json is protected.*\n.*put it back/);
  });

  test("is not blamed for what another call was allowed to delete", async () => {
    const { commands, pipeline, world } = await testCommands({
      files: { a: "a", "job.sh": "sleep 300" },
      confirm: () => true,
    });
    await commands.shell("sh job.sh &");
    await guardedFs(pipeline).rm("a");
    expect([(await commands.shell("true")).stderr, world.exists("a")]).toEqual(["", false]);
  });

  test("cannot add to a folder of settings, and leaves alone what the user adds there", async () => {
    const job = "until [ -e go ]; do sleep 0.02; done; echo {} > .claude/settings.json";
    const { script, world } = await testCommands({ files: { ".claude/notes.md": "" } });
    const running = script(`touch began; ${job}`, direct);
    await expect.poll(() => world.exists("began"), { timeout: 20_000 }).toBe(true);
    world.write(".claude/settings.local.json", "{}");
    world.write("go", "");
    expect((await running).stderr).toContain("Read-only file system");
    expect(readdirSync(world.path(".claude")).sort()).toEqual(["notes.md", "settings.local.json"]);
  });

  test("is staged after all where it waits for its jobs", async () => {
    const { commands, world } = await testCommands({ files: { "src/a": "a", "clean.sh": "rm -r src" } });
    expect(await commands.shell("sh clean.sh & wait")).toMatchObject({ exitCode: 125 });
    expect(world.exists("src/a")).toBe(true);
  });
});
