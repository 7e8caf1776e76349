import childProcess from "node:child_process";
import { existsSync, rmSync } from "node:fs";
import { afterEach, beforeEach, expect, it, vi } from "vitest";
import { testWorld } from "../../../test/support/world.ts";
import { findRepository } from "./finder.ts";

function settingsWorld() {
  const world = testWorld({ git: true });
  /** Waits until no file is too new to be trusted, so that an answer is kept if it ever is. */
  const read = async (folder = ".", env = world.env) => {
    await new Promise((done) => setTimeout(done, 30));
    const settings = findRepository(world.path(folder), env).settings();
    return settings.findLast(({ key }) => key === "test.value")?.value;
  };
  return { ...world, read };
}

const SETTING = "[test]\nvalue = new\n";

beforeEach(() => void vi.spyOn(childProcess, "spawnSync"));
afterEach(() => vi.restoreAllMocks());

it.runIf(process.platform === "linux" && existsSync("/usr/bin/git"))(
  "asks git once while nothing changes",
  async () => {
    const world = settingsWorld();
    await world.read();
    world.git("commit", "--allow-empty", "-m", "second");
    await world.read();
    expect(childProcess.spawnSync).toHaveBeenCalledOnce();
  },
);

it.each([".git/config", "~/.gitconfig", "~/.config/git/config", ".git/config.worktree"])(
  "sees a change of %s",
  async (file) => {
    const world = settingsWorld();
    world.git("config", "extensions.worktreeConfig", "true");
    expect(await world.read()).toBeUndefined();
    world.write(file, SETTING);
    expect(await world.read()).toBe("new");
  },
);

it("sees an included file appear", async () => {
  const world = settingsWorld();
  world.git("config", "include.path", "../included");
  expect(await world.read()).toBeUndefined();
  world.write("included", SETTING);
  expect(await world.read()).toBe("new");
});

it("answers each environment by its own files", async () => {
  const world = settingsWorld();
  world.write("~/other", SETTING);
  expect(await world.read()).toBeUndefined();
  expect(await world.read(".", { ...world.env, GIT_CONFIG_GLOBAL: world.path("~/other") })).toBe("new");
});

it("follows git to the outer repository once the inner one is broken", async () => {
  const world = settingsWorld();
  world.git("config", "test.value", "outer");
  world.git("init", "inner");
  expect(await world.read("inner")).toBeUndefined();
  rmSync(world.path("inner/.git/refs"), { recursive: true });
  expect(await world.read("inner")).toBe("outer");
});
