// Which sessions the installed hook guards, and how `ambit uninstall` ends that.
import { cpSync, readdirSync, renameSync, rmSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { fileKey } from "../../src/core/state/file-key.ts";
import { newRecordId } from "../../src/core/state/ids.ts";
import { releaseProject } from "../../src/doors/hosts/scope.ts";
import { callsOf, hook } from "../support/hooks.ts";
import { SECRET, testWorld } from "../support/world.ts";

const OTHER = "~/other";

function twoFolders({ git = false, files = {} } = {}) {
  const world = testWorld({ git, files: { "~/.ssh/key": SECRET, [`${OTHER}/a.txt`]: "", ...files } });
  const env = { PATH: world.root, GEMINI_CLI_TRUST_WORKSPACE: "true" };
  const ambit = (folder, ...args) => world.ambit([...args, "--yes"], { cwd: world.path(folder), env });
  const init = (folder) => ambit(folder, "init", "--host", "claude-code", "--host", "gemini");

  /** Whether a read of a key is refused, for a new session unless `payload` names one. */
  async function isGuarded(folder, payload = {}, call = {}) {
    const cwd = world.path(folder);
    const read = callsOf("claude-code", world).read(world.path("~/.ssh/key"));
    const options = { isGuardedOnly: true, policy: undefined, cwd, ...call };
    return !(await hook("claude-code", world, { ...read, cwd, session_id: newRecordId(), ...payload }, options)).passes;
  }
  return { world, ambit, init, isGuarded };
}

describe("the installed hook", () => {
  test("leaves other folders alone, but not a session that has been in the project", async () => {
    const { init, isGuarded } = twoFolders();
    await init(".");
    const session = { session_id: "roaming" };
    expect(await isGuarded(OTHER, session)).toBe(false);
    expect(await isGuarded("deep/below", session)).toBe(true);
    expect(await isGuarded(OTHER, session)).toBe(true);
  });

  test("goes on guarding a project whose file key is that of a released one", async () => {
    const { world, init, isGuarded } = twoFolders();
    await init(".");
    releaseProject(world.path(OTHER), world.env);
    const mark = (folder) => `${world.state}/released/${fileKey(folder)}.json`;
    cpSync(mark(world.path(OTHER)), mark(world.project));
    expect(await isGuarded(".")).toBe(true);
    releaseProject(world.project, world.env);
    expect(await isGuarded(".")).toBe(false);
  });

  test("guards a call from elsewhere if its host began in the project, or if that cannot be told", async () => {
    const { world, init, isGuarded } = twoFolders();
    await init(".");
    expect(await isGuarded(OTHER, {}, { env: { ...world.env, CLAUDE_PROJECT_DIR: world.project } })).toBe(true);
    const beganIn = (folder) => isGuarded(OTHER, {}, { env: { ...world.env, CLAUDE_PROJECT_DIR: folder } });
    expect([await beganIn("../project"), await beganIn(".")]).toEqual([true, false]);
    expect(await isGuarded(OTHER, {}, { cwd: world.project })).toBe(true);
    for (const missing of [{ session_id: undefined }, { session_id: "" }, { cwd: undefined }]) {
      expect(await isGuarded(OTHER, missing)).toBe(true);
    }
  });

  test("goes on guarding a project whose policy is renamed or removed, and its worktrees", async () => {
    const { world, init, isGuarded } = twoFolders({ git: true });
    await init(".");
    world.git("worktree", "add", world.path("~/worktree"));
    expect(await isGuarded("~/worktree")).toBe(true);
    renameSync(world.policy, world.path("ambit.yml"));
    expect(await isGuarded(".")).toBe(true);
    rmSync(world.path("ambit.yml"));
    expect(await isGuarded(".")).toBe(true);
  });
});

describe("ambit uninstall", () => {
  test("ends the guard of one project, and takes the hooks with the last", async () => {
    const { world, ambit, init, isGuarded } = twoFolders();
    const before = readdirSync(world.home, { recursive: true });
    await init(".");
    await init(OTHER);
    const hooks = world.read("~/.claude/settings.json");

    expect(await ambit(".", "uninstall")).toMatchObject({ status: 0, stdout: expect.stringContaining("--all") });
    expect([await isGuarded("."), await isGuarded(OTHER)]).toEqual([false, true]);
    expect(world.read("~/.claude/settings.json")).toBe(hooks);
    // Gemini asks about edits again where nothing else does.
    const rules = world.read("~/.gemini/policies/ambit.toml").replaceAll(world.home, "~");
    expect(rules.match(/~\/\w+/g)).toEqual(["~/other"]);

    expect(await ambit(OTHER, "uninstall")).toMatchObject({ status: 0 });
    expect(readdirSync(world.home, { recursive: true })).toEqual(before);
  });

  test("keeps a committed policy but leaves its project alone, until the next init", async () => {
    const { world, ambit, init, isGuarded } = twoFolders({ git: true });
    await init(".");
    await init(OTHER);
    world.git("add", "--force", "ambit.yaml");
    world.git("commit", "-m", "policy");
    await ambit(".", "uninstall");
    expect([world.exists("ambit.yaml"), await isGuarded(".")]).toEqual([true, false]);
    await init(".");
    expect(await isGuarded(".")).toBe(true);
  });

  test("takes a hook from other projects only with --all", async () => {
    const { world, ambit, init } = twoFolders();
    await init(".");
    await init(OTHER);
    const refused = { status: 2, stderr: expect.stringContaining(world.path(OTHER)) };
    expect(await ambit(".", "uninstall", "--host", "claude-code")).toMatchObject(refused);
    expect(await ambit("~/.ssh", "uninstall")).toMatchObject(refused);
    expect(world.exists("~/.claude/settings.json")).toBe(true);
    await ambit(".", "uninstall", "--all", "--host", "claude-code");
    expect([world.exists("~/.claude"), world.exists("~/.gemini")]).toEqual([false, true]);
  });
});
