// The suite that every host's adapter passes.
import { symlinkSync } from "node:fs";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { callsOf, hasTool, hook, payloadsOf } from "../../../test/support/hooks.ts";
import { SECRET, testWorld } from "../../../test/support/world.ts";
import { ApprovalQueue } from "../../core/approvals/queue.ts";
import { latestRecords } from "../../core/audit/read.ts";
import { HOST_NAMES } from "./host.ts";

const POLICY = `version: 1
otherwise: deny
allow: { read: [.], write: [.], spawn: ["*"], network: ["127.0.0.1:8099", docs.example.com], tool: ["*/echo", "*/read_text_file"] }
ask: { write: [asked.txt] }
deny: { read: ["**/.env", "**/*.pem"] }
`;
const WITH_PROMPT = ["claude-code", "qwen", "copilot"];

describe.each(HOST_NAMES)("%s", (host) => {
  function setUp(files = {}, policy = POLICY) {
    const world = testWorld({
      policy,
      git: true,
      files: { "a.txt": "one\n", ".gitignore": ".env\n", ".env": SECRET, ...files },
    });
    const answer = (payload) => hook(host, world, payload);
    const passes = async (payload) => (await answer(payload)).passes;
    return { world, calls: callsOf(host, world), answer, passes, records: () => latestRecords(world.state, {}, 100) };
  }

  test("passes each real payload that the policy allows, and refuses each where it allows nothing", async () => {
    const open = setUp();
    for (const [name, payload] of Object.entries(payloadsOf(host, open.world))) {
      expect(await open.answer(payload), name).toMatchObject({ passes: true });
    }
    const closed = setUp({}, 'version: 1\ndeny: { spawn: ["*"] }');
    for (const [name, payload] of Object.entries(payloadsOf(host, closed.world))) {
      const comesTooLate = /^(Post|After|PermissionRequest)/.test(name);
      expect(await closed.answer(payload), name).toMatchObject({ verdict: comesTooLate ? "pass" : "deny" });
    }
  });

  test("holds a ban on reading for every way to read, and says why", async () => {
    const { world, calls, answer } = setUp();
    symlinkSync(".env", world.path("innocent"));
    const ways = [
      calls.read(world.path(".env")),
      calls.read(".env"),
      calls.read("innocent"),
      calls.read("missing/../.env"),
      calls.edit(world.path(".env")),
      calls.shell("grep KEY .env"),
      calls.mcp("files", "read_text_file", { path: world.path(".env") }),
    ];
    for (const payload of ways) {
      expect(await answer(payload)).toMatchObject({ verdict: "deny", reason: expect.stringContaining(".env") });
    }
  });

  test("decides a path both as the kernel reads it and with its dots dropped first", async () => {
    const { world, calls, passes } = setUp({ "deep/er/a.txt": "" });
    symlinkSync("deep/er", world.path("link"));
    symlinkSync(".env", world.path("innocent"));
    expect(await passes(calls.read("link/../innocent"))).toBe(false);
    expect(await passes(calls.read("link/../a.txt"))).toBe(true);
  });

  test("keeps writes inside the project and off its own bounds", async () => {
    const { world, calls, passes } = setUp();
    expect(await passes(calls.write(world.path("b.txt")))).toBe(true);
    for (const path of ["~/outside.txt", "ambit.yaml", ".claude/settings.json", ".git/hooks/pre-commit"]) {
      expect(await passes(calls.write(world.path(path))), path).toBe(false);
    }
    expect(await passes(calls.shell("ambit approve abc"))).toBe(false);
  });

  if (hasTool(host, "search")) {
    test("decides a search on the files that it would visit", async () => {
      const { calls, passes, answer } = setUp({ "src/a.js": "", "keys/server.pem": SECRET });
      // Where the host takes a changed call, the search goes on without the hidden files.
      const passesAsItIs = async (payload) => {
        const { passes, input } = await answer(payload);
        return passes && !input;
      };
      expect(await passes(calls.search("src"))).toBe(true);
      expect(await passes(calls.search(undefined, "*.js"))).toBe(true);
      expect(await passes(calls.search(undefined, "!*.pem"))).toBe(true);
      expect(await passesAsItIs(calls.search())).toBe(false);
      expect(await passes(calls.search(".env"))).toBe(false);
      // A glob brings back what is ignored or hidden.
      expect(await passesAsItIs(calls.search(undefined, ".en?"))).toBe(false);
      expect(await passesAsItIs(calls.search(undefined, "*.js,.env"))).toBe(false);
    });
  }

  if (hasTool(host, "fetch")) {
    test("decides a fetch on its host", async () => {
      const { calls, passes } = setUp();
      expect(await passes(calls.fetch("https://docs.example.com/a"))).toBe(true);
      expect(await passes(calls.fetch("https://docs.example.com@other.example.com/a"))).toBe(false);
    });
  }

  test("takes an unknown tool for a tool effect, and does not ask about one that only plans", async () => {
    const { calls, passes, records } = setUp();
    expect(await passes(calls.plan())).toBe(true);
    expect(await passes(calls.tool("constructor", {}))).toBe(false);
    expect(await passes(calls.mcp("tracker", "close", {}))).toBe(false);
    expect(records().slice(-2)).toMatchObject([
      { agent: host, op: "tool", target: "constructor", result: "denied" },
      { op: "tool", target: host === "cursor" ? "mcp/close" : "tracker/close" },
    ]);
  });

  test("wants a rule for an MCP tool with a well-known name, unless the policy maps it", async () => {
    const readsFile = ({ world, calls, passes }) =>
      passes(calls.mcp("drive", "read_file", { path: world.path("a.txt") }));
    expect(await readsFile(setUp())).toBe(false);
    const name = host === "cursor" ? "mcp/read_file" : "drive/read_file";
    expect(await readsFile(setUp({}, `${POLICY}tools: { ${name}: { read: path } }\n`))).toBe(true);
  });

  test("keeps a file for undo before the host edits it", async () => {
    const { world, calls, passes } = setUp();
    expect(await passes(calls.write(world.path("a.txt")))).toBe(true);
    world.write("a.txt", "new\n");
    expect(await world.ambit(["undo", "--yes", "--policy", world.policy])).toMatchObject({ status: 0 });
    expect(world.read("a.txt")).toBe("one\n");
  });

  if (WITH_PROMPT.includes(host)) {
    test("asks through the host's prompt, with the old file kept", async () => {
      const { world, calls, answer } = setUp({ "asked.txt": "old\n" });
      expect(await answer(calls.write(world.path("asked.txt")))).toMatchObject({ verdict: "ask" });
      world.write("asked.txt", "new\n");
      await world.ambit(["undo", "--yes", "--policy", world.policy]);
      expect(world.read("asked.txt")).toBe("old\n");
    });
  } else {
    test("asks through the queue, and one approval passes one of several calls", async () => {
      const { world, calls, answer, passes } = setUp();
      const call = calls.write(world.path("asked.txt"));
      const { verdict, reason } = await answer(call);
      const queue = new ApprovalQueue(world.state);
      const [request] = queue.pending();
      expect([verdict, reason]).toEqual(["deny", expect.stringContaining(`ambit approve ${request.id}`)]);
      queue.answer(request, "approved");
      expect(await passes(calls.edit(world.path("asked.txt")))).toBe(false);
      expect((await Promise.all([call, call, call].map(passes))).filter(Boolean)).toHaveLength(1);
    });
  }

  test("refuses bad input, a broken policy and an unwritable log", async () => {
    const { world, calls, answer } = setUp();
    const whole = JSON.stringify(calls.shell("echo hi"));
    const bad = [
      "",
      "null",
      "[]",
      "{}",
      "text",
      whole.slice(0, -9),
      calls.shell(undefined),
      calls.shell(["rm"]),
      calls.read(7),
      { ...calls.shell("echo hi"), hook_event_name: ["post"] },
      { ...calls.shell("echo hi"), hook_event_name: { toString: 1 } },
    ];
    for (const payload of bad) {
      expect(await answer(payload)).toMatchObject({ verdict: "deny", reason: expect.stringMatching(/^Ambit: \w/) });
    }
    expect(await answer(`\ufeff${whole}\r\n`)).toMatchObject({ passes: true });
    world.write("ambit.yaml", "version: 1\nalow: {}");
    expect(await answer(whole)).toMatchObject({ verdict: "deny", reason: expect.stringContaining("ambit.yaml:2") });

    const blocked = setUp();
    blocked.world.write(`${blocked.world.state}/audit`, "a file in the folder's place");
    for (const payload of [blocked.calls.write("b.txt"), blocked.calls.read("a.txt")]) {
      expect(await blocked.answer(payload)).toMatchObject({ verdict: "deny" });
    }
  });

  test("never passes a read of a secret, whatever else the input holds", async () => {
    const { world, calls, passes } = setUp();
    const payload = calls.read(world.path(".env"));
    const keys = [...Object.keys(payload), "cwd", "mcp_context", "cursor_version", "timestamp", "permission_mode"];
    const changes = fc.dictionary(fc.constantFrom(...keys), fc.jsonValue({ maxDepth: 2 }), { maxKeys: 2 });
    const property = fc.asyncProperty(changes, async (change) => !(await passes({ ...payload, ...change })));
    await fc.assert(property, { seed: 5, numRuns: 40 });
  });
});
