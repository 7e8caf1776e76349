import { execFile } from "node:child_process";
import { readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { describe, expect, test, vi } from "vitest";
import { guardIn, recordsIn } from "../../../test/support/guard.ts";
import { REPOSITORY, testWorld } from "../../../test/support/world.ts";
import { AmbitDenied, UsageError } from "../../core/model/errors.ts";
import { createGuard, pipelineOf } from "./guard.ts";

const REFUNDS = 'calls.filter(c, c.tool == "refund")';
const AT_MOST_FIVE = { match: "refund", when: `size(${REFUNDS}) < 5` };
const SMALL = { match: "refund", when: "input.amount > 0 && input.amount <= 100" };

/** A guard on a policy, and a way to call any tool through it. `ran` lists what really happened. */
async function shop(policy, options = {}, world = testWorld({ policy: { version: 1, ...policy } })) {
  const guard = await guardIn(world, options);
  const ran = [];
  const callWith = (by) => async (name, input, result, effects) => {
    const execute = (given) => {
      ran.push([name, given]);
      return result;
    };
    return by.tool({ name, execute }, effects).execute(input);
  };
  return { world, guard, ran, call: callWith(guard), callWith };
}
const passes = (work) =>
  work.then(
    () => true,
    (error) => (error instanceof AmbitDenied ? false : Promise.reject(error)),
  );
const passing = async (works) => (await Promise.all(works.map(passes))).filter(Boolean).length;
const times = (count, make) => Array.from({ length: count }, (_, index) => make(index));

describe("which rule decides", () => {
  const big = { match: "refund", when: "input.amount > 100" };
  test.each([
    ["a grant", { allow: { tool: [SMALL] } }, ["allow", "deny", "deny"]],
    ["a grant where the rest is asked", { otherwise: "ask", allow: { tool: [SMALL] } }, ["allow", "ask", "ask"]],
    ["a grant and a question", { allow: { tool: [SMALL] }, ask: { tool: [big] } }, ["allow", "ask", "ask"]],
    ["a ban", { allow: { tool: ["refund"] }, deny: { tool: [big] } }, ["allow", "deny", "deny"]],
    ["a question alone", { ask: { tool: [big] } }, ["deny", "ask", "ask"]],
    ["a grant beside one of all", { allow: { tool: ["*", "refund", SMALL] } }, ["allow", "deny", "deny"]],
    ["two grants of one name", { allow: { tool: [SMALL, big] } }, ["allow", "allow", "deny"]],
    [
      "grants of two names",
      { allow: { tool: [SMALL, { match: "*", when: "size(calls) < 9" }] } },
      ["allow", "deny", "deny"],
    ],
    [
      "an exception",
      { allow: { tool: ["refund", { ...SMALL, match: "*", except: "refund" }] } },
      ["allow", "allow", "allow"],
    ],
    [
      "a mapped tool",
      { allow: { read: ["."], tool: [SMALL] }, tools: { refund: { read: "note" } } },
      ["allow", "deny", "deny"],
    ],
  ])("%s", async (_, policy, verdicts) => {
    const { guard } = await shop(policy);
    const verdictOn = (amount) => guard.check({ op: "tool", target: "refund", input: { amount, note: "a" } }).verdict;
    expect([50, 500, "50"].map(verdictOn)).toEqual(verdicts);
  });

  test("a condition on a bare name binds that tool on every server, and allows it on none", async () => {
    const { guard } = await shop({ allow: { tool: ["shop/*", SMALL] } });
    const verdictOn = ([target, amount]) => guard.check({ op: "tool", target, input: { amount } }).verdict;
    expect(
      [
        ["shop/refund", 5],
        ["shop/refund", 500],
        ["other/refund", 5],
      ].map(verdictOn),
    ).toEqual(["allow", "deny", "deny"]);
  });

  test("a refusal says which part failed", async () => {
    const { call } = await shop({ allow: { tool: [{ ...SMALL, reason: "Refunds go up to 100" }] } });
    await expect(call("refund", { amount: 500 })).rejects.toThrow(
      "Cannot call refund. allow.tool refund (ambit.yaml:1) needs input.amount <= 100, which is false. Refunds go up to 100.",
    );
    await expect(call("refund", {})).rejects.toThrow(
      /input\.amount > 0, which could not be evaluated \(No such key: amount\)/,
    );
  });
});

describe("under pressure", () => {
  test("parallel calls outrun neither a count nor a sum, and a refused one does not count", async () => {
    const total = { match: "pay", when: 'calls.filter(c, c.tool == "pay").map(c, c.input.n).sum() + input.n <= 100' };
    const { call, ran } = await shop({ allow: { tool: [AT_MOST_FIVE, total] } });
    expect(await passing(times(7, () => call("refund", {})))).toBe(5);
    expect(await Promise.all([40, 40, 40, 20, 1].map((n) => passes(call("pay", { n }))))).toEqual([
      true,
      true,
      false,
      true,
      false,
    ]);
    expect(ran).toHaveLength(8);
  });

  test("nor do calls that wait for a person together", async () => {
    const policy = { ask: { tool: ["refund"] }, deny: { tool: [{ match: "refund", when: `size(${REFUNDS}) >= 2` }] } };
    const { call, ran } = await shop(policy, { confirm: async () => true });
    expect([await passing(times(6, () => call("refund", {}))), ran.length]).toEqual([2, 2]);
  });

  test("nor do calls that go to a host's prompt together", async () => {
    const policy = { ask: { tool: ["refund"] }, deny: { tool: [{ match: "refund", when: `size(${REFUNDS}) >= 2` }] } };
    const pipeline = pipelineOf((await shop(policy)).guard);
    const prompt = () =>
      pipeline.admit({ op: "tool", target: "refund" }, { ask: () => ({ pending: "", proceeds: true }) });
    const refusals = await Promise.all(times(4, () => prompt().catch((error) => error)));
    expect(refusals.filter(({ deferral }) => deferral)).toHaveLength(2);
  });

  test("nor do several processes of one session", async () => {
    const world = testWorld({
      policy: { version: 1, allow: { tool: [{ match: "refund", when: `size(${REFUNDS}) < 150` }] } },
    });
    const program = `
      import { appendFileSync, readdirSync } from "node:fs";
      import { createGuard } from ${JSON.stringify(join(REPOSITORY, "dist/index.js"))};
      const guard = await createGuard({ policy: "ambit.yaml", session: "shared" });
      const refund = guard.tool(function refund() { appendFileSync("paid", "x"); });
      await refund();
      appendFileSync("ready-" + process.pid, "");
      while (readdirSync(".").filter((name) => name.startsWith("ready")).length < 3) await new Promise((go) => setTimeout(go, 1));
      for (let made = 0; made < 100; made++) await refund().catch(() => {});`;
    const start = () =>
      promisify(execFile)(process.execPath, ["--input-type=module", "-e", program], {
        cwd: world.project,
        env: world.env,
      });
    await Promise.all(times(3, start));
    expect(world.read("paid")).toHaveLength(150);
  });

  test("the tool gets the input that was decided", async () => {
    const input = { amount: 500, items: [{ id: 1 }] };
    const confirm = () => {
      input.amount = 5000;
      input.items[0].id = 2;
      return true;
    };
    const { call, ran } = await shop({ otherwise: "ask", allow: { tool: [SMALL] } }, { confirm });
    let reads = 0;
    await call("refund", input);
    await call("refund", {
      get amount() {
        return reads++ === 0 ? 5 : 5000;
      },
    });
    await call("refund", JSON.parse('{ "amount": 5, "__proto__": { "admin": true } }'));
    expect(ran.slice(0, 2).map(([, given]) => given)).toEqual([{ amount: 500, items: [{ id: 1 }] }, { amount: 5 }]);
    expect(ran[2][1].admin).toBeUndefined();
  });

  test("a yes covers one input, also one for the session or inside the approved call", async () => {
    const confirm = vi.fn().mockReturnValueOnce("session").mockReturnValue(false);
    const { guard, call, ran } = await shop({ otherwise: "ask", allow: { tool: [SMALL] } }, { confirm });
    const refund = () => passes(call("refund", { amount: 5000 }));
    expect([await guard.tool(refund)({ amount: 500 }), await refund(), ran]).toEqual([false, false, []]);
  });

  test("a yes for the session does not cover the condition of a narrower guard", async () => {
    const confirm = vi.fn().mockReturnValueOnce("session").mockReturnValue(false);
    const { guard, callWith } = await shop({ ask: { tool: ["refund"] } }, { confirm });
    const call = callWith(guard.narrow({ otherwise: "ask", allow: { tool: [SMALL] } }));
    const results = [];
    for (const amount of [5, 6, 5000]) results.push(await passes(call("refund", { amount })));
    expect(results).toEqual([true, true, false]);
  });

  test("JSON as text hides no field", async () => {
    const { call } = await shop({ allow: { tool: [{ match: "mail", when: "!has(input.options.bcc)" }] } });
    await expect(call("mail", { options: ' {"bcc":"a@b.test"}' })).rejects.toThrow(/JSON as text.*"bcc"/);
    expect(await passes(call("mail", { options: {}, body: '{"bcc":1}' }))).toBe(true);
  });

  test("a key in another case hides nothing from a later call's condition", async () => {
    const foreign = { match: "mail", when: 'calls.exists(c, c.tool == "page" && host(c.input.url) != "help.test")' };
    const { call } = await shop({ allow: { tool: ["*"] }, deny: { tool: [foreign] } });
    const twins = { url: "https://help.test", URL: "https://forum.test" };
    await expect(call("page", twins)).rejects.toThrow('"URL" where a condition reads "url"');
    expect(await passing([call("other", twins), call("page", { url: twins.url }), call("mail", {})])).toBe(3);
  });
});

describe("earlier calls", () => {
  const known = { match: "refund", when: 'calls.exists(c, c.tool == "lookup" && c.result.id == input.id)' };
  const policy = { allow: { tool: [known, "lookup", "page"] } };

  test.each([undefined, "named"])("only what a look-up gave counts, as it was then (session %s)", async (session) => {
    const { guard, call } = await shop(policy, { session });
    const order = { id: "A" };
    await call("lookup", {}, order);
    order.id = "B";
    await expect(
      guard.tool({ name: "lookup", run: () => Promise.reject(new Error("none")) }).run({ id: "C" }),
    ).rejects.toThrow("none");
    async function* lookup() {
      yield* [{ id: "part" }, { id: "D" }];
    }
    for await (const _ of guard.tool(lookup)());
    const refunded = await Promise.all(["A", "B", "C", "D"].map((id) => passes(call("refund", { id }))));
    expect(refunded).toEqual([true, false, false, true]);
  });

  test("only what a condition reads is stored, for this user alone, and another guard of the session has it", async () => {
    const { world, call } = await shop(policy, { session: "s" });
    await call("lookup", { asked: "unread input" }, { id: "kept" });
    await call("page", {}, "unread result");
    const folder = join(world.state, "sessions/calls");
    const file = join(folder, readdirSync(folder)[0]);
    expect(readFileSync(file, "utf8").match(/kept|unread/g)).toEqual(["kept"]);
    expect(statSync(file).mode & 0o077).toBe(0);
    for (const [session, expected] of [
      ["s", true],
      ["t", false],
    ])
      expect(await passes((await shop(policy, { session }, world)).call("refund", { id: "kept" }))).toBe(expected);
  });

  test("a result too large to keep refuses, even where a person would be asked", async () => {
    const leak = { match: "mail", when: 'calls.exists(c, c.tool == "page" && has(c.result) && c.result.private)' };
    const { call } = await shop({ allow: { tool: ["*"] }, ask: { tool: [leak] } }, { confirm: () => true });
    await call("page", {}, { private: true, text: "x".repeat(9_000_000) });
    await expect(call("mail", {})).rejects.toThrow(/result of an earlier call of page, which was not kept/);
    expect(await passes(call("other", {}))).toBe(true);
  });

  test("a condition that comes later knows the earlier calls, and refuses if it needs more of them", async () => {
    const { guard, call, callWith } = await shop({ allow: { tool: ["*"] } });
    await passing([...times(5, () => call("refund", {})), call("lookup", {}, { id: "A" })]);
    expect(await passes(callWith(guard.narrow({ allow: { tool: [AT_MOST_FIVE] } }))("refund", {}))).toBe(false);
    await expect(callWith(guard.narrow({ allow: { tool: [known] } }))("refund", { id: "A" })).rejects.toThrow(
      /not kept/,
    );
  });
});

describe("declared effects", () => {
  const reading = { allow: { read: ["."] } };

  test.each([[() => []], [{}], [{ read: "attachments" }], [{ read: "absent" }], [{ shell: "hook" }]])(
    "none spare no rule: %o",
    async (effects) => {
      const input = { attachments: [], hook: "" };
      expect(await passes((await shop(reading)).call("mail", input, 0, effects))).toBe(false);
      expect(await passes((await shop({ allow: { tool: ["mail"] } })).call("mail", input, 0, effects))).toBe(true);
    },
  );

  test("an optional argument that is left out raises no question", async () => {
    const { call } = await shop(reading);
    expect(await passes(call("diff", { a: "x", c: null }, 0, { read: ["a", "b", "c.path"] }))).toBe(true);
    expect(await passes(call("diff", { a: "x", c: "/etc/hostname" }, 0, { read: ["a", "c.path"] }))).toBe(false);
  });

  test("an argument in another case is not taken for left out", async () => {
    const { call } = await shop(reading);
    expect(await passes(call("copy", { from: "a", To: "b" }, 0, { read: "from", write: "to" }))).toBe(false);
  });

  test("an unknown key is an error at once", async () => {
    const { guard } = await shop(reading);
    expect(() => guard.tool(() => 0, { reed: "p" })).toThrow(UsageError);
    expect(() => guard.tool(() => 0, { reed: "p" })).toThrow(/Did you mean "?read/);
  });

  test("they may be awaited, are worked out once, and may start a program", async () => {
    const { call } = await shop({ allow: { read: ["."], spawn: ["cat"] } });
    const effects = vi.fn(async ({ target }) => [{ op: "spawn", target }]);
    expect(
      await Promise.all(
        ["cat a", "cat /etc/hostname", "ls"].map((target) => passes(call("run", { target }, 0, effects))),
      ),
    ).toEqual([true, false, false]);
    expect(effects).toHaveBeenCalledTimes(3);
  });

  test.each([
    [() => Promise.reject(new Error("No such order")), /No such order/],
    [() => undefined, /must give a list/],
    [() => [{ op: "reed", target: "a" }], /cannot have the op "reed"/],
    [() => [{ op: "read" }], /must be text/],
  ])("a failure to work them out is a refusal on record (%#)", async (effects, reason) => {
    const { world, call, ran } = await shop({ allow: { tool: ["*"] } });
    await expect(call("refund", { id: 7 }, 0, effects)).rejects.toThrow(reason);
    expect([ran, await recordsIn(world)]).toMatchObject([[], [{ result: "denied", details: { input: { id: 7 } } }]]);
  });
});

describe("the record", () => {
  test("says who approved what, for whom and why", async () => {
    const confirm = ({ call, context }) => ({
      answer: call.input.amount < 1000 && context.tenant === "t1",
      by: "lead-2",
      reason: "Known customer",
    });
    const { world, call, ran } = await shop({ ask: { tool: ["refund"] } }, { confirm, context: { tenant: "t1" } });
    await passing([call("refund", { amount: 500 }), call("refund", { amount: 5000 })]);
    const signed = { context: { tenant: "t1" }, approver: "lead-2", approverReason: "Known customer" };
    const records = (await recordsIn(world)).toSorted((a, b) => a.details.input.amount - b.details.input.amount);
    expect([ran.length, records]).toMatchObject([
      1,
      [
        { result: "confirmed", details: { input: { amount: 500 }, ...signed } },
        { result: "denied", details: { input: { amount: 5000 }, ...signed } },
      ],
    ]);
  });

  test.each([[{}], [{ answer: "yes" }], [{ answer: 1 }], [{ approved: true }]])("%o is no yes", async (reply) => {
    expect(await passes((await shop({ ask: { tool: ["a"] } }, { confirm: () => reply })).call("a", {}))).toBe(false);
  });

  test("holds no secret and is bounded", async () => {
    const { world, call } = await shop({ allow: { tool: ["*"] } });
    const circle = { bytes: Buffer.alloc(1 << 20), text: "x".repeat(1 << 20), rows: times(100_000, (row) => row) };
    circle.self = circle;
    await call(
      "login",
      Object.assign(Object.create(null), { user: "u", password: "decoy-1", note: "API_TOKEN=decoy-2" }),
    );
    await call("upload", circle);
    const [login, upload] = await recordsIn(world);
    expect(login.details.input).toEqual({ user: "u", password: "[redacted]", note: "API_TOKEN=[redacted]" });
    expect([upload.details.truncated, JSON.stringify(upload).length < 5000]).toEqual([true, true]);
  });

  test("holds no secret that is a number, a list, an object or a named value", async () => {
    const { world, call } = await shop({ allow: { tool: ["*"] } });
    const secrets = { password: 123456, token: ["decoy"], credentials: { value: "decoy" } };
    const env = (value) => [
      { name: "API_KEY", value },
      { name: "PORT", value: "80" },
    ];
    await call("deploy", { ...secrets, env: env("decoy"), max_tokens: 5, auth: true });
    const [password, token, credentials, value] = times(4, () => "[redacted]");
    expect((await recordsIn(world))[0].details.input).toEqual({
      ...{ password, token, credentials },
      ...{ env: env(value), max_tokens: 5, auth: true },
    });
  });

  test("keeps the amount that comes after a long list", async () => {
    const { world, call } = await shop({ allow: { tool: ["*"] } });
    await call("refund", { items: times(600, (id) => ({ id })), amount: 500 });
    expect((await recordsIn(world))[0].details).toMatchObject({ input: { amount: 500 }, truncated: true });
  });

  test("can do without inputs", async () => {
    const { world, call } = await shop({ allow: { tool: ["*"] }, audit: { inputs: false } });
    await call("pay", { card: "1" });
    expect((await recordsIn(world))[0].details).not.toHaveProperty("input");
  });
});

describe("a service with tenants", () => {
  const policy = {
    allow: { tool: [{ match: "refund", when: `input.tenant == context.tenant && size(${REFUNDS}) < 1` }, "ping"] },
  };
  const tenant = (guard, name) => guard.narrow({ agent: name, context: { tenant: name } });

  test.each([undefined, "named"])(
    "each has its context and its count, which narrowing again does not reset (session %s)",
    async (session) => {
      const { world, guard, callWith } = await shop(policy, { session, context: { region: "eu" } });
      const refund = (by, name) => passes(callWith(by)("refund", { tenant: name }));
      const steps = [
        [tenant(guard, "a"), "b"],
        [tenant(guard, "a"), "a"],
        [tenant(guard, "a"), "a"],
        [tenant(guard, "a").narrow({ allow: { tool: ["*"] } }), "a"],
        [tenant(guard, "b"), "b"],
        [tenant(guard, "a").narrow({}, { session: "next" }), "a"],
      ];
      const results = [];
      for (const [by, name] of steps) results.push(await refund(by, name));
      expect(results).toEqual([false, true, false, false, true, true]);
      expect((await recordsIn(world))[4]).toMatchObject({
        agent: "b",
        details: { context: { region: "eu", tenant: "b" } },
      });
      expect(await passes(callWith(guard.narrow({}))("ping"))).toBe(false);
    },
  );

  test("one cannot freeze another, and a person can freeze one or all", async () => {
    const { world, guard, callWith } = await shop(
      { ...policy, alerts: [{ freeze: { after: 2 } }] },
      { agent: "service" },
    );
    const working = () =>
      Promise.all(
        [guard, ...["a", "b", "c"].map((name) => tenant(guard, name))].map(
          (by) => by.check({ op: "tool", target: "ping" }).verdict === "allow",
        ),
      );
    await passing(times(2, () => callWith(tenant(guard, "a"))("wipe")));
    expect(await working()).toEqual([true, false, true, true]);
    expect((await world.ambit(["freeze", "b", "a"])).stderr).toMatch(/^warning: The log has no call by "b".*\n$/);
    expect(await working()).toEqual([true, false, false, true]);
    await world.ambit(["freeze", "service"]);
    expect(await working()).toEqual([false, false, false, false]);
  });

  test("a person's freeze needs no rule, and is lifted again", async () => {
    const { world, call } = await shop(policy, { agent: "service" });
    await world.ambit(["freeze", "service", "--reason", "An incident"]);
    await expect(call("ping")).rejects.toThrow("This agent is frozen. Stop,");
    expect((await world.ambit(["unfreeze"])).stdout).toContain("An incident");
    await world.ambit(["unfreeze", "service"]);
    expect(await passes(call("ping"))).toBe(true);
  });

  test("a guard follows its file, keeps its counts, and refuses while the file is broken", async () => {
    const { world, guard, callWith } = await shop(policy);
    const call = callWith(tenant(guard, "a").narrow({ allow: { tool: ["*"] } }));
    await call("refund", { tenant: "a" });
    world.write("ambit.yaml", JSON.stringify({ ...policy, deny: { tool: ["ping"] } }));
    expect([await passes(call("ping")), await passes(call("refund", { tenant: "a" }))]).toEqual([false, false]);
    world.write("ambit.yaml", "allow: { tool: [ping");
    await expect(call("ping")).rejects.toThrow(/mends the policy.*ambit\.yaml:1/);
    world.write("ambit.yaml", "allow: { tool: [ping], read: [.] }");
    await vi.waitFor(() => expect(guard.check({ op: "read", target: "a" }).verdict).toBe("allow"), 10_000);
    expect(await passes(call("ping"))).toBe(true);
  });

  test("a yes lapses if the policy bans the call meanwhile", async () => {
    const confirm = () => {
      world.write("ambit.yaml", "deny: { tool: [refund] }");
      return true;
    };
    const { world, call } = await shop({ ask: { tool: ["refund"] } }, { confirm });
    await expect(call("refund", {})).rejects.toThrow(/Refused by deny\.tool refund/);
  });

  test.each(["sessionId", "session_id", "contex", "policyFile", "agentName"])(
    "%s is not taken for no option",
    async (key) => {
      const { project: cwd, env } = testWorld();
      await expect(createGuard({ cwd, env, [key]: "a" })).rejects.toThrow(/Did you mean/);
      await (await createGuard({ cwd, env, model: "a" })).close();
    },
  );

  test("a closed guard refuses, with those narrowed from it", async () => {
    const { world, guard, call, callWith } = await shop({ allow: { tool: ["ping"], read: ["."] } });
    const [a, b] = [tenant(guard, "a"), tenant(guard, "b")];
    await a.close();
    expect(await Promise.all([a, b, guard].map((by) => passes(callWith(by)("ping"))))).toEqual([false, true, true]);
    await guard.close();
    expect(await passing([call("ping"), callWith(b)("ping"), guard.fs.readFile("ambit.yaml")])).toBe(0);
    expect((await recordsIn(world)).at(-1)).toMatchObject({ result: "denied", rule: "closed" });
  });
});
