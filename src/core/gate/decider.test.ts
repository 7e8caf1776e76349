import { describe, expect, test } from "vitest";
import { expectVerdicts, testPipeline } from "../../../test/support/pipeline.ts";
import { OPERATIONS } from "../model/operation.ts";

test("an empty policy refuses all", async () => {
  const { verdict } = await testPipeline("");
  expectVerdicts(verdict, {
    deny: [...OPERATIONS.map((op) => `${op} x`), "shell echo hi", "shell eval $X", "shell )"],
  });
});

describe("hosts", () => {
  test("a rule names a host and its ports", async () => {
    const allow = {
      network: ["github.com", "*.example.com", "localhost:5432", "10.0.0.0/8", "[2001:db8::1]:*", "BÜCHER.test"],
    };
    const { verdict } = await testPipeline({ allow, deny: { network: ["bad.example.com"] } });
    const lines = (targets) => targets.map((target) => `network ${target}`);
    expectVerdicts(verdict, {
      allow: lines([
        "https://github.com/x",
        "GitHub.com.",
        "http://github.com:80",
        "a.b.example.com",
        "localhost:5432",
        "127.0.0.1:5432",
        "http://0xa.1",
        "http://[::ffff:10.0.0.1]",
        "[2001:db8::1]:9",
        "xn--bcher-kva.test",
      ]),
      deny: lines([
        "gitlab.com",
        "github.com:8080",
        "ssh://git@github.com",
        "github.com.evil.test",
        "https://github.com@evil.test",
        "https://evil.test\\@github.com",
        "example.com",
        "notexample.com",
        "bad.example.com",
        "localhost",
        "file:///github.com",
        "http://",
      ]),
    });
  });

  test("neither a name nor `*` grants a private address", async () => {
    const { pipeline, verdict } = await testPipeline({ allow: { network: ["*", "10.0.0.5"] } });
    expectVerdicts(verdict, {
      allow: ["network any.test"],
      deny: ["network 169.254.169.254", "network localhost", "network 0.0.0.0", "network [::1]"],
    });
    const resolvedTo = (address) =>
      pipeline.check({
        op: "network",
        target: "a.test",
        effects: [{ op: "network", target: "a.test", addresses: [address] }],
      }).verdict;
    expect(["93.184.216.34", "10.0.0.5", "10.0.0.6", "127.0.0.1", "fe80::1"].map(resolvedTo)).toEqual([
      "allow",
      "allow",
      "deny",
      "deny",
      "deny",
    ]);
  });
});

describe("commands", () => {
  test("a `spawn` rule is matched on meaning, and a ban on any spelling", async () => {
    const policy = {
      allow: { read: ["."], write: ["."], spawn: ["git", "ls -l"] },
      deny: { spawn: ["git commit --amend", "git add -fA"] },
    };
    const { verdict } = await testPipeline(policy, { git: true });
    expectVerdicts(verdict, {
      allow: ["spawn git status", "shell cd . && git status && echo done", "shell ls -l ."],
      deny: [
        "shell ls",
        "shell echo alone",
        "shell ./git status",
        "shell git -C . commit -m x --amend",
        "shell git add -A -f",
        "shell git status | wc",
      ],
    });
  });

  test("a `shell` rule covers its one command, and bans still hold", async () => {
    const policy = { allow: { shell: ["cat", "mytool run"] }, deny: { read: [".env"] } };
    const { verdict } = await testPipeline(policy);
    expectVerdicts(verdict, {
      allow: ["shell mytool run --all", "shell cat notes"],
      ask: ["shell PATH=. mytool run"],
      deny: [
        "shell mytool other",
        "shell mytool run; rm x",
        "shell mytool run > out",
        "shell mytool run $(rm x)",
        "shell cat .env",
      ],
    });
  });

  test("code that cannot be read runs confined, or a person is asked", async () => {
    const { pipeline } = await testPipeline("extends: [coding]");
    const decide = (target, sandbox) => {
      const { verdict, confined } = pipeline.check({ op: "shell", target }, { sandbox });
      return `${verdict} ${confined ? "confined" : "unconfined"}`;
    };
    expect([
      decide("./script", true),
      decide("./script", false),
      decide("rm -rf $X", true),
      decide("gh pr view", true),
      decide("gh pr view | jq .", true),
    ]).toEqual(["allow confined", "ask unconfined", "ask confined", "allow unconfined", "allow confined"]);
  });

  test("a question says how much is at stake", async () => {
    const { world, pipeline } = await testPipeline("extends: [coding]", {
      files: { "src/a": "", "src/b": "", "src/c/d": "" },
      git: true,
    });
    world.write("src/a", "changed");
    const { effects } = pipeline.check({ op: "shell", target: "cd src && rm -rf ." });
    expect(effects.find(({ op }) => op === "delete")).toMatchObject({
      verdict: "ask",
      consequence: "3 files, 1 with uncommitted changes",
    });
  });

  test("a question does not pass off an ignored file as committed", async () => {
    const files = { ".gitignore": "data/\n*.db\n", "data/deep/a": "", "src/app.db": "", "src/a": "" };
    const { pipeline } = await testPipeline("allow: { read: . }\nask: { delete: . }", { files, git: true });
    const stake = (target) => pipeline.check({ op: "delete", target }).effects[0].consequence;
    expect(["data", "data/deep/a", "src/app.db"].map(stake)).toEqual(Array(3).fill("1 file, not in git"));
    expect(stake("src/a")).toBe("1 file, none with uncommitted changes");
  });
});

test("a mapped tool is decided on its effects, and any other needs a rule", async () => {
  const policy = {
    allow: { write: ["out"], tool: ["tracker/get_*"] },
    deny: { tool: ["get_secret"] },
    tools: { "files/save": { write: "to.path" } },
  };
  const { pipeline } = await testPipeline(policy);
  const verdict = (target, input) => pipeline.check({ op: "tool", target, input }).verdict;
  expect([verdict("tracker/get_issue"), verdict("files/save", { to: [{ path: "out/a" }] })]).toEqual([
    "allow",
    "allow",
  ]);
  expect([
    verdict("tracker/close"),
    verdict("tracker/get_secret"),
    verdict("files/save", { to: { path: "a" } }),
  ]).toEqual(["deny", "deny", "deny"]);
  expect(verdict("files/save", { to: { path: 7 } })).toBe("ask");
});

test("a tool's path is also decided as the home folder or URL that the tool may take it for", async () => {
  const { world, pipeline } = await testPipeline({ allow: { read: ["."] }, tools: { show: { read: "path" } } });
  const verdict = (path) => pipeline.check({ op: "tool", target: "show", input: { path } }).verdict;
  const paths = ["~/notes", `file://${world.home}/notes`, `file://${world.project}/a%20b`, "~backup"];
  expect(paths.map(verdict)).toEqual(["deny", "deny", "allow", "allow"]);
});

test("ranges, wildcards and subcommands are each found among their neighbours", async () => {
  const many = (text) => Array.from({ length: 200 }, (_, index) => text(index));
  const allow = {
    network: [...many((index) => `10.${index}.0.0/17`), "2001:db8::/32", "192.168.0.0/16"],
    tool: [...many((index) => `s${index}/get_*`), "*/list"],
    shell: many((index) => `tool do${index}`),
  };
  const { verdict } = await testPipeline({ allow, deny: { network: ["10.7.0.64/26"], spawn: ["tool do7 --all"] } });
  expectVerdicts(verdict, {
    allow: ["network 10.7.127.1", "network [2001:db8:1::1]", "tool s7/get_a", "tool t/list", "shell tool do7 x"],
    deny: [
      "network 10.7.128.1",
      "network 10.7.0.65",
      "network [a07::1]",
      "tool s700/get_a",
      "shell tool do700",
      "shell tool x do7",
      "shell tool do7 x --all",
    ],
  });
});
