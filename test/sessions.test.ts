import { execFileSync } from "node:child_process";
import { renameSync } from "node:fs";
import { expect, onTestFinished, test } from "vitest";
import { guardedFs } from "../src/core/files/fs.ts";
import { openPipeline } from "../src/core/gate/pipeline.ts";
import { describeSupervised, supervisedWorld } from "./support/supervised.ts";

describeSupervised("a session on the command line", () => {
  test("is listed, shown and taken back, however it changed files, and a person's work stays", async () => {
    const files = { "src/a.js": "a\n", "src/b.js": "b\n", ".env": "TOKEN=decoy-value-8f3a61\n", thesis: "mine" };
    const world = await supervisedWorld({ files, git: true });
    const { session } = world.pipeline;
    const before = world.tree();
    await world.run("mkdir pkg; for i in $(seq 32); do echo $i > pkg/$i.js; done");
    await world.run("cat .env > /dev/null; echo more >> src/b.js; exit 3");
    await guardedFs(world.pipeline).mkdir("docs/new", { recursive: true });
    await guardedFs(world.pipeline).writeFile("docs/new/page.md", "page\n");
    const hook = await openPipeline({ policy: world.policy, cwd: world.project, env: world.env, session });
    onTestFinished(() => hook.close());
    await hook.admit({
      op: "write",
      target: "src/a.js",
      effects: [{ op: "write", target: "src/a.js", content: "A\n" }],
    });
    world.write("src/a.js", "A\n");
    const stdout = async (...args) => (await world.ambit(args)).stdout;

    expect(await stdout("changes", "--list")).toMatch(/ {2}35 changes, 1 refusal, 1 failure, 0 open questions\n$/);
    expect(await stdout("changes", "--summary")).toMatch(/failed +bash -e \S+ \(exit 3\).*refused +read \S+\.env/s);
    expect(await stdout("log", "--outcome", "allowed")).toContain(" 32 changes: ");
    const patch = await stdout("changes");
    expect(patch.match(/^diff --git/gm)).toHaveLength(35);
    execFileSync("git", ["apply", "-R", "--check"], { cwd: world.project, env: world.env, input: patch });

    renameSync(world.path("thesis"), world.path("pkg/thesis"));
    expect(await stdout("undo", "--session", session)).toMatch(/\n {2}leave {3}pkg\/thesis \(/);
    expect(await stdout("undo", "--session", session, "--yes")).toMatch(/Left pkg\/thesis: .*\nUndone/);
    const { thesis, ...others } = before;
    expect(world.tree()).toEqual({ ...others, pkg: expect.any(String), "pkg/thesis": thesis });
    expect(await stdout("log", "--session", session, "--outcome", "undone", "--op", "shell")).toMatch(
      /^[^\n]*script-0"\) outcome=undone\n$/,
    );
    expect(await world.ambit(["changes", "--session", "nobody"])).toMatchObject({
      status: 1,
      stderr: 'ambit: No session is called "nobody". See: ambit changes --list\n',
    });
  });
});
