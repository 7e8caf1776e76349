// Each message is provoked, and its remedy is then taken from the message itself wherever that spells one out.
import { once } from "node:events";
import { chmodSync, mkdirSync, rmSync, symlinkSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { expect } from "vitest";
import { findOnPath } from "../../src/core/os/programs.ts";
import { createGuard } from "../../src/doors/library/index.ts";
import { asHostReads, callsOf, runAsHost } from "../support/hooks.ts";
import { testWorld } from "../support/world.ts";
import { isAsShown } from "./output.ts";
import { testPage } from "./page.ts";

const POLICY = "version: 1\nextends: [coding]\n";
const quotedIn = (message, start) => new RegExp(`\`(${start}[^\`]*)\``).exec(message)[1];

async function runWithRule(world, rule, command) {
  world.write("ambit.yaml", `${POLICY}${rule}\n`);
  await world.sh("ambit trust");
  return world.sh(`ambit run -- ${command}`);
}

/** A `PATH` with only these programs. */
function pathWith(world, names) {
  const folder = join(world.root, "only");
  mkdirSync(folder, { recursive: true });
  for (const name of names) symlinkSync(findOnPath(name, process.env), join(folder, name));
  return folder;
}

async function nobodyToAsk(_world, message) {
  const world = testWorld({ policy: POLICY, files: { "draft.md": "" } });
  const remove = async (more) => {
    const guard = await createGuard({ policy: world.policy, cwd: world.project, env: world.env, ...more });
    await guard.fs.rm("draft.md").finally(() => guard.close());
  };
  await expect(remove({})).rejects.toThrow(message.trim());
  await remove({ confirm: () => true });
  expect(world.exists("draft.md")).toBe(false);
}

async function noSandbox(_world, message) {
  const world = testWorld({ policy: POLICY, files: { "hello.sh": "echo hello" } });
  const env = { PATH: pathWith(world, ["sh", "bash", "git", "mount", "nsenter"]) };
  const run = () => world.ambit(["run", "--policy", world.policy, "--", "sh", "hello.sh"], { env });
  const doctor = async () => (await world.ambit(["doctor", "--no-trial"], { env })).stdout;
  expect((await run()).stderr).toMatch(/Without a sandbox that needs a person's yes.*`ambit doctor`/);
  expect(isAsShown(await doctor(), `[...] ${message} [...]`)).toBe(true);

  const bubblewrap = join(env.PATH, "bwrap");
  world.write(bubblewrap, "#!/bin/sh\necho 'bwrap: setting up uid map: Permission denied' >&2\n");
  chmodSync(bubblewrap, 0o755);
  expect(await doctor()).toMatch(/bubblewrap cannot start.*user namespaces/s);

  rmSync(bubblewrap);
  pathWith(world, ["bwrap"]);
  expect(await run()).toMatchObject({ status: 0, stdout: "hello\n" });
}

async function noAnswer(_world, message) {
  const world = testWorld({ git: true });
  const settings = "~/.claude/settings.json";
  const init = () => world.ambit(["init", "--host", "claude-code", "--no-trial", "--yes"]);
  const env = { PATH: pathWith(world, ["git"]) };
  const callHook = () => {
    const [{ command }] = JSON.parse(world.read(settings)).hooks.PreToolUse[0].hooks;
    return runAsHost(command, world, callsOf("claude-code", world).read(world.policy), { env });
  };
  await init();
  world.write(settings, world.read(settings).replaceAll(process.execPath, join(world.root, "moved/node")));
  expect(await callHook()).toMatchObject({ status: 2, stderr: expect.stringContaining(message) });
  expect((await world.ambit(["doctor", "--no-trial"])).stdout).toContain("Run `ambit init`");

  await init();
  const { status, stdout } = await callHook();
  expect([status, asHostReads("claude-code", stdout).passes]).toEqual([0, true]);
  // That call started a resident, which cannot be stopped until it is up.
  await expect.poll(() => world.exists(join(world.state, "run/hook.listener")), { timeout: 20_000 }).toBe(true);
}

testPage("docs/troubleshooting.md", {
  supervised: true,
  programs: ["curl"],
  policy: POLICY,
  git: true,
  files: {
    "clean.sh": "rm notes.md",
    "report.sh": "cat ../data/sales.csv",
    "~/data/sales.csv": "42\n",
    "~/notes/todo.txt": "Buy milk\n",
  },
  async setup(world) {
    for (const name of ["test.key", "draft.md", "notes.md"]) world.write(name, "decoy\n");
    const server = createServer((_request, response) => response.end("served\n")).listen(0, "127.0.0.1");
    await once(server, "listening");
    const host = `localhost:${server.address().port}`;
    world.standIn("localhost:8080", host);
    world.write("fetch.sh", `curl -sS http://${host}/`);
    return () => server.close();
  },
  instead: { "nobody to ask": nobodyToAsk, "bubblewrap is not installed": noSandbox, "gave no answer": noAnswer },
  after: {
    async "cat test.key"(world, message) {
      expect(await runWithRule(world, quotedIn(message, "exempt"), "cat test.key")).toBe("decoy\n");
    },
    "rm draft.md": (world) => expect(world.exists("draft.md")).toBe(false),
    async "sh clean.sh"(world, message) {
      expect(world.exists("notes.md")).toBe(true);
      await world.sh(quotedIn(message, "ambit approve"));
      expect(world.exists("notes.md")).toBe(false);
    },
    async "sh report.sh"(world, message) {
      expect(await runWithRule(world, quotedIn(message, "allow"), "sh report.sh")).toBe("42\n");
    },
    async "sh fetch.sh"(world, message) {
      await world.sh(quotedIn(message, "ambit approve"));
      expect(await world.sh("ambit run -- sh fetch.sh")).toBe("served\n");
      expect(await runWithRule(world, `allow: { ${quotedIn(message, "network")} }`, "sh fetch.sh")).toBe("served\n");
    },
  },
  before: {
    async "ambit.yaml has changed"(world) {
      world.write("~/clone/ambit.yaml", POLICY);
      const { stderr } = await world.ambit(["run", "--", "ls"], { cwd: world.path("~/clone") });
      expect(stderr).toMatch(/is not trusted yet.*`ambit trust`/);
    },
    "is frozen": (world) => world.sh("ambit freeze build"),
  },
});
