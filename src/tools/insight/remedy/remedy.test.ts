import { existsSync, readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { parse, stringify } from "yaml";
import { recordsOnDisk } from "../../../../test/support/records.ts";
import { testWorld } from "../../../../test/support/world.ts";
import { trustPolicy } from "../../../core/config/trust.ts";
import { openPipeline } from "../../../core/gate/pipeline.ts";
import { remedyForCall, remedyForRecord } from "./asked.ts";

const CODING = { version: 1, extends: ["coding"] };
const BARE = { version: 1, allow: { read: ["."] } };
const FILES = { "src/a.js": "a", "src/b.js": "b", "odd [1]*.txt": "", ".env.test": "KEY=sk-0123456789abcdef" };

async function project(policy, files = {}) {
  const world = testWorld({ policy, files: { ...FILES, ...files } });
  if (policy) await trustPolicy(world.policy, world.env);
  const open = (more = {}) => openPipeline({ cwd: world.project, env: world.env, sandbox: true, ...more });
  const callOf = (line) => {
    const [, op, target] = /^(\w+) (.*)$/s.exec(line);
    return { op, target: target.replace(/^~\//, `${world.home}/`) };
  };
  async function remedy(line, { sandbox = true, ...more } = {}) {
    const pipeline = await open({ sandbox, ...more });
    const call = typeof line === "string" ? callOf(line) : line;
    return remedyForCall(call, pipeline.check(call), pipeline, sandbox);
  }
  async function verdict(line, more = {}) {
    return (await open(more)).check(typeof line === "string" ? callOf(line) : line).verdict;
  }
  /** Does what a person would, from nothing but what the remedy shows. */
  async function follow({ edits, trust }) {
    for (const { file, yaml } of edits) {
      const document = existsSync(file) ? parse(readFileSync(file, "utf8")) : { version: 1 };
      for (const [key, rules] of Object.entries(parse(yaml))) {
        for (const [op, entries] of Object.entries(rules)) {
          document[key] = { ...document[key], [op]: [...(document[key]?.[op] ?? []), ...entries] };
        }
      }
      world.write(file, stringify(document));
    }
    if (trust) await trustPolicy(trust, world.env);
  }
  return { world, open, remedy, verdict, follow };
}

describe("the lines allow the call, and not its neighbour", () => {
  const API = { version: 1, allow: { network: [{ match: "api.example.com", methods: ["GET"] }] } };
  const push = ["git push origin main"];
  test.each([
    [CODING, "delete src/a.js", { allow: { delete: ["src/a.js"] } }, "delete src/b.js"],
    [BARE, "write odd [1]*.txt", { allow: { write: ["odd \\[1\\]\\*.txt"] } }, "write odd 1.txt"],
    [BARE, "write new\u202e\n.txt", { allow: { write: ["new\u202e\n.txt"] } }, "write new.txt"],
    [CODING, "read ~/notes/a.md", { allow: { read: ["~/notes/a.md"] } }, "read ~/notes/b.md"],
    [CODING, "read .env.test", { exempt: { read: [".env.test"] } }, "read .env"],
    [
      CODING,
      "read ~/.aws/credentials",
      { exempt: { read: ["~/.aws/credentials"] }, allow: { read: ["~/.aws/credentials"] } },
      "read ~/.aws/config",
    ],
    [CODING, "network https://example.com/a", { allow: { network: ["example.com:443"] } }, "network example.com:22"],
    [
      API,
      "network POST https://api.example.com/v1/orders",
      { allow: { network: [{ match: "api.example.com:443", methods: ["POST"], paths: ["/v1/orders"] }] } },
      "network POST https://api.example.com/v1/users",
    ],
    [BARE, "shell rm src/a.js", { allow: { spawn: ["rm src/a.js"], delete: ["src/a.js"] } }, "shell rm src/b.js"],
    [CODING, "shell git push origin main", { exempt: { shell: push }, allow: { shell: push } }, "shell git push other"],
    [BARE, "tool tracker/close", { allow: { tool: ["tracker/close"] } }, "tool tracker/delete"],
    [undefined, "read src/a.js", { allow: { read: ["src/a.js"] } }, "read src/b.js"],
  ])("%#: %j %j", async (policy, call, lines, neighbour) => {
    const { world, remedy, verdict, follow } = await project(policy);
    const found = await remedy(call);
    expect(found).toMatchObject({ kind: "edit", edits: [{ file: world.policy, isNew: !policy }], trust: world.policy });
    expect(parse(found.edits[0].yaml)).toEqual(lines);
    await follow(found);
    expect([await verdict(call), (await verdict(neighbour)) === "allow"]).toEqual(["allow", false]);
  });

  test("code that cannot be read is trusted by its script, where there is no sandbox", async () => {
    const { remedy, verdict, follow } = await project(CODING);
    const found = await remedy("shell node src/a.js", { sandbox: false });
    expect(found.edits[0].reach.join()).toContain("outside the sandbox");
    await follow(found);
    const verdicts = ["a", "b"].map((name) => verdict(`shell node src/${name}.js`, { sandbox: false }));
    expect(await Promise.all(verdicts)).toEqual(["allow", "ask"]);
  });

  test("a ban in the user's policy is lifted there, for this project's file alone", async () => {
    const user = "~/.config/ambit/ambit.yaml";
    const { world, remedy, verdict, follow } = await project(CODING, { [user]: "extends: [secrets]" });
    const found = await remedy("read .env.test");
    expect(Object.fromEntries(found.edits.map(({ file, yaml }) => [file, parse(yaml).exempt.read]))).toEqual({
      [world.policy]: [".env.test"],
      [world.path(user)]: ["~/project/.env.test"],
    });
    await follow(found);
    expect(await verdict("read .env.test")).toBe("allow");
  });
});

test("a line that is there already needs only trust, and a named file needs none", async () => {
  const { world, remedy, verdict, follow } = await project(BARE);
  expect((await remedy("write a", { policy: world.policy })).trust).toBeUndefined();
  world.write("ambit.yaml", "allow: { write: [a] }");
  const found = await remedy("write a");
  expect([found, await verdict("write a")]).toEqual([{ kind: "edit", edits: [], trust: world.policy }, "deny"]);
  await follow(found);
  expect(await verdict("write a")).toBe("allow");
});

test.each([
  [{ ...BARE, deny: { read: ["src"] } }, "read src/a.js", "A `deny` beats every `allow`. Remove `deny.read src ("],
  [{ ...BARE, ask: { read: ["src"] } }, "shell cat src/a.js", "An `ask` beats every `allow`"],
  [CODING, "write ambit.yaml", "built-in rule"],
  [CODING, "shell ambit trust", "built-in rule"],
  [BARE, "write ~/", "far more than this call"],
  [CODING, "shell docker compose down -v", "wipes"],
  [CODING, "network http://", "no rule of a policy"],
])("no line is offered where none would help: %j %j", async (policy, call, why) => {
  const { remedy } = await project(policy);
  const found = await remedy(call);
  expect([found.kind, found.obstacles?.map((each) => each.why).join()]).toEqual([
    "impossible",
    expect.stringContaining(why),
  ]);
});

test("a record gets the same lines, until the policy allows its call", async () => {
  const { world, open, follow } = await project(CODING);
  const pipeline = await open();
  await pipeline.admit({ op: "shell", target: "rm a.js", cwd: "src" }).catch(() => {});
  const narrowed = pipeline.narrow({ deny: { read: ["src"] } });
  await narrowed.admit({ op: "read", target: "src/b.js" }).catch(() => {});
  await pipeline.close();
  const [record, ofNarrowed] = recordsOnDisk(world.state);

  const found = await remedyForRecord(record, world.env);
  expect(found.edits[0].yaml).toBe("allow:\n  delete:\n    - src/a.js");
  await follow(found);
  expect(await remedyForRecord(record, world.env)).toEqual({ kind: "allowed" });
  expect((await remedyForRecord(ofNarrowed, world.env)).obstacles[0].why).toContain("narrowed its bounds");
});

test("a record of a program that gave its policy in code gets lines for that policy", async () => {
  const { world, open, verdict } = await project(BARE);
  const pipeline = await open({ policy: CODING });
  for (const target of ["src/a.js", ".env.test"]) await pipeline.admit({ op: "write", target }).catch(() => {});
  await pipeline.close();
  const { edits, trust } = await remedyForRecord(recordsOnDisk(world.state).at(-1), world.env);
  expect([edits.map(({ file }) => file), trust]).toEqual([[undefined], undefined]);
  expect(await verdict("write .env.test", { policy: { ...CODING, ...parse(edits[0].yaml) } })).toBe("allow");
});

describe("a tool with a condition", () => {
  const when = 'input.amount <= 100 && !calls.exists(c, c.tool == "refund")';
  const POLICY = { allow: { tool: [{ match: "refund", when }] } };
  const refund = (input) => ({ op: "tool", target: "refund", input });

  test("gets a line for its one input and context", async () => {
    const input = { amount: 500.5, "for whom": ['a "b"\n', null], in: { rush: true } };
    const [own, other] = [{ context: { user: "u1" } }, { context: { user: "u2" } }];
    const { remedy, verdict, follow } = await project(POLICY);
    await follow(await remedy(refund(input), own));
    const verdicts = [
      verdict(refund(input), own),
      verdict(refund(input), other),
      verdict(refund({ ...input, amount: 501 }), own),
      verdict(refund({ ...input, more: 1 }), own),
    ];
    expect(await Promise.all(verdicts)).toEqual(["allow", "deny", "deny", "deny"]);
  });

  test("is not said to be allowed where earlier calls refused it", async () => {
    const { world, open } = await project(POLICY);
    const pipeline = await open();
    for (const amount of [1, 2, 500]) await pipeline.admit(refund({ amount })).catch(() => {});
    await pipeline.close();
    const refused = recordsOnDisk(world.state).slice(-2);
    const [second, large] = await Promise.all(refused.map((record) => remedyForRecord(record, world.env)));
    expect(second.obstacles[0].why).toContain("With no earlier calls");
    expect(large.edits[0].yaml).toContain("when: input.amount == 500 && size(input) == 1");
  });

  test("gets none where a ban's condition holds", async () => {
    const { remedy } = await project({ ...POLICY, deny: { tool: [{ match: "refund", when: "input.amount > 50" }] } });
    expect((await remedy(refund({ amount: 60 }))).obstacles[0].why).toContain("Change the condition of `deny.tool");
  });
});
