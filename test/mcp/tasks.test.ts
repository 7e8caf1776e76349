import { join } from "node:path";
import { expect, it } from "vitest";
import { sandboxLevel } from "../../src/core/sandbox/level.ts";
import { recordsIn } from "../support/guard.ts";
import { proxied, rawClient } from "../support/mcp.ts";
import { describeWith } from "../support/needs.ts";
import { eventually } from "../support/receiver.ts";
import { testWorld } from "../support/world.ts";

const SERVER = [process.execPath, join(import.meta.dirname, "../support/mcp-task-server.cjs")];
const POLICY = { version: 1, otherwise: "ask", allow: { read: ["."], write: ["."], tool: ["srv/*"] } };
const STATELESS = { _meta: { "io.modelcontextprotocol/protocolVersion": "2026-07-28" } };
const HELD = expect.stringMatching(/^Ambit refused.*ambit approve/s);

async function taskClient(world, command, envelope = undefined) {
  const { send, next } = rawClient(world, command);
  const [waiting, notices] = [new Map(), new Map()];
  void (async () => {
    for (;;) {
      const { id, method, params, result, error } = await next();
      if (method) notices.set(params.taskId, params);
      else waiting.get(id)(result ?? error);
    }
  })().catch(() => {});
  const ask = (method, params = {}) =>
    new Promise((resolve) => {
      const id = waiting.size;
      waiting.set(id, resolve);
      send({ id, method, params: { ...envelope, ...params } });
    });
  if (!envelope) await ask("initialize", { protocolVersion: "2025-11-25", capabilities: {} });
  const start = (input) => ask("tools/call", { name: "work", arguments: input, ...(!envelope && { task: {} }) });
  return {
    ask,
    start,
    finish: async (input) => [await start(input), await ask("tasks/update", { taskId: input.id })],
    notice: (taskId) => eventually(() => notices.get(taskId) ?? expect.fail("no notice yet")),
  };
}

describeWith("the supervisor", sandboxLevel(process.env) === "supervised", "a call that runs as a task", () => {
  it("deletes when it is not guarded", async () => {
    const world = testWorld({ files: { a: "" } });
    const { finish, notice } = await taskClient(world, SERVER);
    await finish({ id: "1", write: "out", remove: "a" });
    expect([(await notice("1")).status, world.exists("a")]).toEqual(["completed", false]);
  });

  it("is judged before any message tells how it ended", async () => {
    const world = testWorld({ policy: POLICY, files: { a: "", b: "" } });
    const { ask, start, finish, notice } = await taskClient(world, proxied(world, SERVER));
    await finish({ id: "1", write: "kept" });
    expect(await ask("tasks/result", { taskId: "1" })).toEqual({ content: [{ type: "text", text: "wrote kept" }] });
    expect(world.read("kept")).toBe("written");

    expect((await start({ id: "2", write: "out", remove: "a" })).task.status).toBe("working");
    expect((await ask("tasks/get", { taskId: "2" })).status).toBe("working");
    const [result] = await Promise.all(["tasks/result", "tasks/update"].map((method) => ask(method, { taskId: "2" })));
    expect(result).toMatchObject({ isError: true, content: [{ text: HELD }] });
    expect(["a", "out"].map(world.exists)).toEqual([true, false]);
    const failed = { status: "failed", statusMessage: HELD };
    expect([await notice("2"), await ask("tasks/get", { taskId: "2" })]).toMatchObject([failed, failed]);
    expect((await ask("tasks/list")).tasks).toMatchObject([{ status: "completed" }, failed]);

    await start({ id: "3", write: "early", remove: "b", atOnce: true });
    expect([await notice("3"), world.exists("b")]).toMatchObject([failed, true]);

    await world.ambit(["approve", /ambit approve (\w+)/.exec(result.content[0].text)[1]]);
    expect(["a", "out"].map(world.exists)).toEqual([false, true]);
  });

  it("is judged in the generation without a handshake too", async () => {
    const world = testWorld({ policy: POLICY, files: { a: "" } });
    const { ask, finish, notice } = await taskClient(world, proxied(world, SERVER), STATELESS);
    await finish({ id: "1", write: "out", remove: "a" });
    const refused = { status: "completed", result: { isError: true, content: [{ text: HELD }] } };
    expect([await notice("1"), await ask("tasks/get", { taskId: "1" })]).toMatchObject([refused, refused]);
    expect(["a", "out"].map(world.exists)).toEqual([true, false]);
  });

  it("is judged although nobody tells or asks how it ended", async () => {
    const world = testWorld({ policy: POLICY, files: { a: "" } });
    const { finish } = await taskClient(world, proxied(world, SERVER));
    await finish({ id: "1", write: "out", remove: "a", isQuiet: true });
    await eventually(async () => expect((await recordsIn(world)).some(({ details }) => details.approvalId)).toBe(true));
    expect(["a", "out"].map(world.exists)).toEqual([true, false]);
  });

  it("keeps a yes beyond the sandbox until it ends, and its result after that", async () => {
    const policy = { ...POLICY, ask: { write: ["~/far"] }, tools: { "srv/work": { write: "write" } } };
    const world = testWorld({ policy, files: { "~/far/out": "old" } });
    const { ask, start, finish } = await taskClient(world, proxied(world, SERVER));
    const input = { id: "1", write: world.path("~/far/out") };
    await world.ambit(["approve", /ambit approve (\w+)/.exec((await start(input)).message)[1]]);
    await finish(input);
    for (const _again of [0, 1]) expect((await ask("tasks/result", { taskId: "1" })).content[0].text).toMatch(/^wrote/);
    expect([(await ask("tasks/get", { taskId: "1" })).status, world.read("~/far/out")]).toEqual([
      "completed",
      "written",
    ]);
  });
});
