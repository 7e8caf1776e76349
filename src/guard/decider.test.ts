import { linkSync, symlinkSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { expectVerdicts, testPipeline } from "../../test/support/pipeline.ts";
import { OPERATIONS } from "../model/operation.ts";

test("an empty policy refuses all", async () => {
  const { verdict } = await testPipeline("");
  expectVerdicts(verdict, { deny: [...OPERATIONS.map((op) => `${op} x`), "shell echo hi", "shell eval $X"] });
});

describe("paths", () => {
  test("a grant covers its tree and nothing beside it", async () => {
    const { verdict } = await testPipeline({ allow: { delete: ["safe_zone"] } }, { files: { "safe_zone/a": "" } });
    expectVerdicts(verdict, {
      allow: ["delete safe_zone/a", "delete ./safe_zone//b/../a", "delete safe_zone"],
      deny: [
        "delete /etc/passwd",
        "delete safe_zone/../../etc/hosts",
        "delete safe_zone2/a",
        "write safe_zone/a",
        "delete ",
      ],
    });
  });

  test("a rule for extensions refuses other extensions and folders", async () => {
    const { verdict } = await testPipeline(
      { allow: { delete: ["**/*.{log,tmp,cache}"] } },
      { files: { "old.log/a.log": "" } },
    );
    expectVerdicts(verdict, {
      allow: ["delete a.log", "delete x/y.tmp", "delete .z.cache", "delete old.log/a.log"],
      deny: ["delete a.ts", "delete a.log.bak", "delete old.log", "delete ../a.log"],
    });
  });

  test("deleting a tree needs leave for all in it", async () => {
    const policy = { allow: { delete: ["."] }, ask: { delete: ["**/*.db"] }, deny: { delete: ["**/keep"] } };
    const { verdict } = await testPipeline(policy, { files: { "a/x/keep": "", "b/x/y.db": "", "c/x/y": "" } });
    expectVerdicts(verdict, { deny: ["delete a", "delete ."], ask: ["delete b"], allow: ["delete c"] });
  });

  test("a ban holds on a name that is a link, and on what a link leads to", async () => {
    const { world, verdict } = await testPipeline(
      { allow: { read: ["."] }, deny: { read: ["**/.env"] } },
      { files: { ".env": "", plain: "", "x/y": "" } },
    );
    symlinkSync(".env", world.path("innocent"));
    symlinkSync("../plain", world.path("x/.env"));
    expectVerdicts(verdict, { deny: ["read innocent", "read x/.env"], allow: ["read plain", "read x"] });
  });

  test("a hard link is as protected as its other names", async () => {
    const files = { ".env": "", "~/key": "", plain: "" };
    const { world, verdict } = await testPipeline(
      { allow: { read: ["."], write: ["."] }, deny: { read: [".env"] } },
      { files },
    );
    for (const [from, to] of [
      [".env", "a"],
      ["~/key", "b"],
      ["plain", "c"],
    ])
      linkSync(world.path(from), world.path(to));
    expectVerdicts(verdict, { deny: ["read a", "read b", "write b"], allow: ["read c", "write c"] });
  });
});

test("a search is refused a hard link that a plain read would be refused", async () => {
  const files = { ".env": "", "~/key": "", "a/x": "", "b/x": "", "c/x": "" };
  const policy = { allow: { read: ["."], spawn: ["*"] }, deny: { read: [".env"] } };
  const { world, verdict } = await testPipeline(policy, { files });
  linkSync(world.path(".env"), world.path("a/y"));
  linkSync(world.path("~/key"), world.path("b/y"));
  linkSync(world.path("c/x"), world.path("c/y"));
  expectVerdicts(verdict, { deny: ["shell grep -r x a", "shell grep -r x b"], allow: ["shell grep -r x c"] });
});

test("one question about a folder stands for all in it", async () => {
  const policy = { allow: { delete: ["."] }, ask: { delete: ["a/data"] }, deny: { delete: ["**/keep"] } };
  const { world, pipeline } = await testPipeline(policy, { files: { "a/data/1": "", "a/data/deep/2": "" } });
  const { effects } = pipeline.check({ op: "delete", target: "a" });
  expect(effects.map(({ target }) => target)).toEqual(["a", "a/data"].map(world.path));
});

test("a call of thousands of moves is decided", async () => {
  const { pipeline } = await testPipeline({ allow: { read: ["."], write: ["."] } }, { files: { "a/b": "" } });
  const effects = Array.from({ length: 5000 }, (_, index) => ({ op: "move", from: "a", target: `to${index}` }));
  expect(pipeline.check({ op: "write", target: "a", effects }).verdict).toBe("allow");
});

describe("moves, copies and links", () => {
  const policy = {
    allow: { read: ["."], write: [".", "~/notes"], delete: ["build"], spawn: ["*"] },
    deny: { read: ["**/.env"], write: ["conf/*.yml"] },
  };
  const files = {
    "src/a": "",
    "app/.env": "",
    "build/out": "",
    "~/notes/n": "",
    "~/private/key": "",
    "draft/x.yml": "",
  };

  test("none loosens a file's protection", async () => {
    const { verdict } = await testPipeline(policy, { files });
    expectVerdicts(verdict, {
      allow: [
        "shell mv src/a src/b",
        "shell mv src lib",
        "shell cp -r src build/src",
        "shell mv build/out src",
        "shell mv app app2",
        "shell ln -s src s",
      ],
      deny: [
        "shell mv app/.env app/plain",
        "shell cp -r app copy",
        "shell mv src build/",
        "shell mv src/a ~/notes/",
        "shell ln app/.env plain",
        "shell ln -s ~/private p",
        "shell mv draft conf",
        "shell mv draft step && mv step conf",
      ],
    });
  });

  test("later parts of a command are followed through the links that it makes", async () => {
    const { world, verdict } = await testPipeline(policy, { files });
    symlinkSync(world.path("~/private"), world.path("out"));
    expectVerdicts(verdict, {
      allow: ["shell ln -s src s && cat s/a"],
      deny: [
        "shell mv out o && cat o/key",
        "shell ln -s . here && cat here/../private/key",
        "shell ln -s app/.env e; cat e",
      ],
    });
  });

  test("a link cannot carry a grant to another place", async () => {
    const { verdict } = await testPipeline(policy, { files: { "src/a": "" } });
    expect(verdict("shell ln -s src build")).toBe("deny");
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
    const { pipeline } = await testPipeline("extends: [coding]", { files, git: true });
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

test("a search is decided on the tree that it would really walk", async () => {
  const files = { ".env": "", ".gitignore": "secret.key\n", "secret.key": "", "src/a.ts": "" };
  const { world, verdict } = await testPipeline("extends: [coding]", { files, git: true });
  expectVerdicts(verdict, {
    allow: [
      "shell rg x",
      "shell grep -r x src",
      "shell grep -r --include='*.ts' x .",
      "shell grep -r --exclude=.env --exclude='*.key' x .",
    ],
    deny: ["shell grep -r x .", "shell rg --hidden x", "shell rg --no-ignore x", "shell rg -g .env x"],
  });
  world.write(".ignore", "!.env\n");
  expect(verdict("shell rg x")).toBe("deny");
});

test("a tool's path is also decided as the home folder or URL that the tool may take it for", async () => {
  const { world, pipeline } = await testPipeline({ allow: { read: ["."] }, tools: { show: { read: "path" } } });
  const verdict = (path) => pipeline.check({ op: "tool", target: "show", input: { path } }).verdict;
  const paths = ["~/notes", `file://${world.home}/notes`, `file://${world.project}/a%20b`, "~backup"];
  expect(paths.map(verdict)).toEqual(["deny", "deny", "allow", "allow"]);
});
