import { readFileSync, statSync, writeFileSync } from "node:fs";
import { expect, onTestFinished, test, vi } from "vitest";
import { undoWorld } from "../../../test/support/undo.ts";
import { openPipeline } from "../gate/pipeline.ts";
import { SteadyClock } from "./clock.ts";
import { stampOf } from "./kept.ts";

const MINUTE = 60_000;
const JUMPS = [30 * 24 * 60 * MINUTE, -72 * MINUTE];

function setDate(now) {
  vi.useFakeTimers({ toFake: ["Date"], now });
  onTestFinished(() => vi.useRealTimers());
}

/** As a hook does it: in a pipeline of its own, which never learns the outcome. */
async function overwriteAfterHook(world, name, text) {
  const pipeline = await openPipeline({ policy: world.policy, cwd: world.project, env: world.env });
  await pipeline.admit({ op: "write", target: world.path(name) });
  await pipeline.close();
  world.write(name, text);
}

test.each(JUMPS)("a jump of %i ms erases nothing, keeps the order and makes no newer work", async (jump) => {
  const world = await undoWorld();
  const before = world.tree();
  await world.delete("src/deep");
  await world.overwrite("notes", "second");
  setDate(Date.now() + jump);
  await overwriteAfterHook(world, "notes", "third");
  await world.act("write", "src", () => world.write("src/a", "changed"));
  vi.useRealTimers();
  await world.overwrite("notes", "fourth");
  const seen = [];
  for (let turn = 0; turn < 5; turn++) {
    await world.undoLatest();
    seen.push(`${world.read("notes")} ${world.read("src/a")}`);
  }
  expect(seen).toEqual(["third changed", "third alpha", "second alpha", "mine alpha", "mine alpha"]);
  expect(world.tree()).toEqual(before);
});

test.each(JUMPS)("calls that were kept before there was a clock outlast a jump of %i ms", async (jump) => {
  const world = await undoWorld();
  const [path, time] = [world.path("notes"), Date.now()];
  const stamp = stampOf(statSync(path));
  const before = [{ path, ...stamp, owner: [process.getuid(), process.getgid()], content: { inline: btoa("then") } }];
  const call = { id: "old", summary: "", time, project: world.project, changes: [{ op: "write", path, before }] };
  const lines = [{ call }, { sealed: "old", seal: { time, left: [stamp] } }];
  world.write(
    `${world.pipeline.undo.folder}/calls/${Math.floor(time / MINUTE)}-0-a.jsonl`,
    lines.map((line) => `\n${JSON.stringify({ version: 1, ...line })}`).join(""),
  );
  setDate(time + jump);
  await world.overwrite("notes", "now");
  await world.undoLatest();
  expect(world.read("notes")).toBe("mine");
  await world.undoLatest();
  expect(world.read("notes")).toBe("then");
});

test.each([-1e9, 1e9])("after a restart it goes on where it was, with an uptime that differs by %i", async (shift) => {
  const world = await undoWorld();
  const [{ folder: projectStore }, file] = [world.pipeline.undo, `${world.state}/undo/clock.json`];
  const last = new SteadyClock(projectStore).now();
  const { version, offset, since } = JSON.parse(readFileSync(file, "utf8"));
  writeFileSync(file, JSON.stringify({ version, boot: "other", offset: offset - shift, since: since + shift }));
  const passed = new SteadyClock(projectStore).now() - last;
  expect([passed > 0, passed < 60 * MINUTE]).toEqual([true, true]);
});
