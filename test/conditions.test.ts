// Conditions through the doors that serve other programs. The library's own tests hold the finer points.
import { describe, expect, test } from "vitest";
import { formatRecord } from "../src/core/audit/format.ts";
import { HOST_NAMES } from "../src/doors/hosts/host.ts";
import { guardIn, recordsIn, testListener } from "./support/guard.ts";
import { callsOf, hook } from "./support/hooks.ts";
import { connect, EVERYTHING_SERVER, proxied } from "./support/mcp.ts";
import { testWorld } from "./support/world.ts";

const count = (tool) => `size(calls.filter(c, c.tool == "${tool}"))`;

test.each(HOST_NAMES)("%s: a hook bounds an MCP tool's input and count", async (host) => {
  const name = host === "cursor" ? "mcp/refund" : "shop/refund";
  const world = testWorld({
    policy: { allow: { tool: [{ match: name, when: `input.amount <= 100 && ${count(name)} < 2` }] } },
  });
  world.write("opencode.json", '{ "mcp": { "shop": {} } }');
  world.write("~/.copilot/mcp-config.json", '{ "mcpServers": { "shop": {} } }');
  const answers = [];
  for (const amount of [500, 50, 50, 50])
    answers.push(await hook(host, world, callsOf(host, world).mcp("shop", "refund", { amount })));
  expect(answers.map(({ passes }) => passes)).toEqual([false, true, true, false]);
  expect(answers[0].reason).toContain("needs input.amount <= 100");
});

describe("a host's own tools", () => {
  const session = (policy) => {
    const world = testWorld({ policy, files: { "a.txt": "", "private/b.txt": "" } });
    const verdicts = async (...payloads) => {
      const given = [];
      for (const payload of payloads)
        given.push((await hook("claude-code", world, payload)).verdict.replace("pass", "allow"));
      return given;
    };
    return { world, calls: callsOf("claude-code", world), verdicts };
  };

  test("count as earlier calls, also after a question at the host's prompt", async () => {
    const tainted = { match: "mail/*", when: 'calls.exists(c, c.tool == "WebFetch")' };
    const { calls, verdicts } = session({
      otherwise: "ask",
      allow: { read: ["."], tool: ["mail/*"] },
      ask: { tool: [tainted] },
    });
    const send = calls.mcp("mail", "send", {});
    expect(
      await verdicts(calls.read("a.txt"), send, calls.fetch("https://forum.example/"), send, {
        ...send,
        session_id: "other",
      }),
    ).toEqual(["allow", "allow", "ask", "ask", "allow"]);
  });

  test("meet rules that name them, and no wildcard without a condition", async () => {
    const sending = {
      match: "WebFetch",
      when: 'calls.exists(c, c.tool == "Read" && c.input.file_path.contains("private/"))',
    };
    const { world, calls, verdicts } = session({
      allow: { read: ["."], write: ["."], network: ["docs.example"] },
      ask: { tool: ["*"] },
      deny: { tool: ["Write"] },
    });
    expect(await verdicts(calls.read("a.txt"), calls.write("c.txt"))).toEqual(["allow", "deny"]);
    world.write(
      "ambit.yaml",
      JSON.stringify({ allow: { read: ["."], network: ["docs.example"] }, deny: { tool: [sending] } }),
    );
    const [fetch, read] = [calls.fetch("https://docs.example/"), calls.read("private/b.txt")].map((call) => ({
      ...call,
      session_id: "next",
    }));
    expect(await verdicts(fetch, read, fetch)).toEqual(["allow", "allow", "deny"]);
    expect((await recordsIn(world)).at(-1)).toMatchObject({
      op: "network",
      details: { tool: "WebFetch", input: { url: "https://docs.example/" } },
    });
  });

  test("a result that the hook never saw is not taken for none", async () => {
    const leak = { match: "mail/send", when: 'calls.exists(c, c.tool == "crm/get" && has(c.result))' };
    const { world, calls, verdicts } = session({ allow: { tool: ["*"] }, deny: { tool: [leak] } });
    expect(await verdicts(calls.mcp("mail", "send", {}), calls.mcp("crm", "get", {}))).toEqual(["allow", "allow"]);
    expect((await hook("claude-code", world, calls.mcp("mail", "send", {}))).reason).toMatch(/not kept.*ambit mcp/);
  });
});

test("the MCP proxy lists a bounded tool, and knows inputs, counts and results", async () => {
  const sum = { match: "srv/get-sum", when: `input.a <= 100 && ${count("srv/get-sum")} < 3` };
  const echo = {
    match: "srv/echo",
    when: `calls.exists(c, c.tool == "srv/get-structured-content" && c.result.conditions == input.message)
      || calls.exists(c, c.tool == "srv/get-sum" && c.result == input.message)`,
  };
  const world = testWorld({ policy: { allow: { tool: [sum, echo, "srv/get-structured-content"] } } });
  const client = await connect(world, proxied(world, EVERYTHING_SERVER));
  expect((await client.listTools()).tools.map(({ name }) => name).sort()).toEqual([
    "echo",
    "get-structured-content",
    "get-sum",
  ]);

  expect(await client.use("get-sum", { a: 500, b: 1 })).toEqual({
    failed: true,
    text: expect.stringContaining("input.a <= 100"),
  });
  expect((await client.use("get-sum", { a: 1, A: 500, b: 1 })).failed).toBe(true);
  const sums = await Promise.all([1, 2, 3, 4, 5].map((a) => client.use("get-sum", { a, b: 1 })));
  expect(sums.filter(({ failed }) => !failed)).toHaveLength(3);

  const weather = JSON.parse((await client.use("get-structured-content", { location: "Chicago" })).text);
  const messages = [weather.conditions, sums.find(({ failed }) => !failed).text, "made up"];
  const echoes = await Promise.all(messages.map((message) => client.use("echo", { message })));
  expect(echoes.map(({ failed }) => failed)).toEqual([false, false, true]);

  await client.use("wipe-all", { really: true });
  expect(formatRecord((await recordsIn(world)).at(-1))).toMatch(
    /\[DENIED\] ToolCall\("srv\/wipe-all"\) input=\{"really":true\}$/,
  );
});

test("ambit check takes an input, a context and earlier calls", async () => {
  const when = 'input.amount <= context.limit && calls.exists(c, c.tool == "lookup")';
  const world = testWorld({ policy: { allow: { tool: [{ match: "refund", when }] } } });
  const [context, calls] = [{ limit: 100 }, [{ tool: "lookup" }]];
  const check = (input) =>
    world.ambit([
      "check",
      "tool",
      "refund",
      "--policy",
      world.policy,
      "--input",
      input,
      "--context",
      JSON.stringify(context),
      "--calls",
      JSON.stringify(calls),
    ]);
  const [small, large, typo] = await Promise.all(['{"amount":50}', '{"amount":500}', "{amount:5}"].map(check));
  expect([small.status, large.status, typo.status]).toEqual([0, 1, 2]);
  expect([large.stdout, typo.stderr]).toEqual([
    expect.stringContaining("input.amount <= context.limit"),
    expect.stringContaining("--input is not JSON"),
  ]);

  const line = (more) => JSON.stringify({ op: "tool", target: "refund", input: { amount: 5 }, context, ...more });
  const batch = await world.ambit(["check", "--batch", "--policy", world.policy], {
    input: [line({ calls }), line(), line({ calls: 1 })].join("\n"),
  });
  expect(
    batch.stdout
      .trim()
      .split("\n")
      .map((answer) => JSON.parse(answer).verdict),
  ).toEqual(["allow", "deny", "deny"]);
});

test("an alert names the input, the context and the approver, without secrets", async () => {
  const listener = await testListener();
  const world = testWorld({
    policy: { ask: { tool: ["refund"] }, alerts: [{ webhook: listener.url, on: ["confirmed"] }] },
  });
  const guard = await guardIn(world, { context: { tenant: "t1" }, confirm: () => ({ answer: true, by: "lead-2" }) });
  await guard.tool(function refund() {})({ amount: 500, token: "decoy-value" });
  await expect.poll(() => listener.requests, { timeout: 30_000 }).toHaveLength(1);
  const { body } = listener.requests[0];
  expect(body).not.toContain("decoy-value");
  expect(JSON.parse(body)).toMatchObject({
    events: [{ input: { amount: 500 }, context: { tenant: "t1" }, approver: "lead-2" }],
  });
});
