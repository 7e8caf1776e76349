import { linkSync, rmSync, symlinkSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { expectVerdicts, testPipeline } from "../../../test/support/pipeline.ts";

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

test("a hard link to a banned file is found however many files come before it", async () => {
  const files = { ".env": "", "~/keys/deep/key": "", "small/x": "", "big/deep/x": "" };
  const { world, pipeline } = await testPipeline(
    { allow: { read: ["."] }, deny: { read: ["**/.env", "~/keys"] } },
    { files },
  );
  for (let count = 0; count < 200; count++) world.write(`small/${count}`, "");
  // The limit is on one call, so a small tree that is read many times reaches it.
  const effects = [...Array(101).fill("small"), "big"].map((target) => ({ op: "read", target, reach: "tree" }));
  const verdict = () => pipeline.check({ op: "read", target: ".", effects }).verdict;
  expect(verdict()).toBe("allow");
  for (const secret of [".env", "~/keys/deep/key"]) {
    linkSync(world.path(secret), world.path("big/deep/y"));
    expect(verdict()).toBe("deny");
    rmSync(world.path("big/deep/y"));
  }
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

test("a search whose braces stand for too many globs is refused, not cut short", async () => {
  const policy = { allow: { read: ["."] }, deny: { read: [".env"] } };
  const { pipeline } = await testPipeline(policy, { files: { ".env": "" } });
  const search = (glob) => {
    const effects = [{ op: "read", target: ".", reach: "tree", walk: { include: [glob] } }];
    return pipeline.check({ op: "read", target: ".", effects }).verdict;
  };
  const globs = ["{a,b}", `{${"{a,b}".repeat(17)},.env}`, "{{1..200000},.env}"];
  expect(globs.map(search)).toEqual(["allow", "deny", "deny"]);
});
