import { symlinkSync } from "node:fs";
import { expect, test } from "vitest";
import { expectVerdicts, testPipeline } from "../../../test/support/pipeline.ts";
import { testWorld } from "../../../test/support/world.ts";
import { loadPolicy } from "../config/policy-loader.ts";

test("the coding preset does not take a project in the temp folder for scratch", async () => {
  const { world, verdict } = await testPipeline("extends: [coding]", {
    files: { "src/a": "", "node_modules/x/.env": "", "certs/site.key": "" },
  });
  expectVerdicts(verdict, {
    allow: [
      `delete ${world.root}/scratch`,
      "delete node_modules",
      "delete a/dist",
      "read .env.example",
      "read node_modules/x/.env",
      "shell touch new && rm new",
    ],
    ask: ["delete src/a", "read ~/notes", "shell mv src/a new && rm new", "shell git push", "shell sudo ls"],
    deny: ["read .env.local", "write certs/site.key", "read ~/.ssh/id_ed25519"],
  });
});

test("the review preset changes nothing and the ci preset asks nothing", async () => {
  const options = { files: { "src/a": "" }, git: true };
  expectVerdicts((await testPipeline("extends: [review]", options)).verdict, {
    allow: ["shell git log | head", "read src/a"],
    deny: ["write src/a", "shell git commit -m x", "read .env", "network registry.npmjs.org"],
  });
  expectVerdicts((await testPipeline("extends: [ci]", options)).verdict, {
    allow: ["write src/a", "delete dist", "network registry.npmjs.org"],
    deny: ["delete src/a", "network github.com", "read ~/notes"],
  });
});

test("the coding preset trusts gh to look, and asks before it changes anything", async () => {
  const { verdict } = await testPipeline("extends: [coding]");
  expectVerdicts(verdict, {
    allow: ["shell gh pr view 1", "shell gh api repos/a/b", "shell gh api -X GET repos/a/b"],
    ask: ["shell gh pr create", "shell gh api x -f a=b", "shell gh api --method GET x -XDELETE"],
    deny: ["shell gh auth token", "shell gh auth status -t"],
  });
});

test("the coding preset asks about publishing, and not about the word", async () => {
  const { verdict } = await testPipeline("extends: [coding]", { files: { "src/a": "" } });
  expectVerdicts(verdict, {
    allow: ["shell grep -r publish src", "shell mkdir publish", "shell gh api https://api.github.com/user"],
    ask: ["shell npm publish", "shell cargo publish", "shell gh api https://other.example/x"],
  });
});

test("source that is named like output is not regenerable", async () => {
  const source = ["src/coverage", "src/plans/coverage", "app/models/coverage", "src/dist"];
  const output = ["coverage", "dist", "packages/a/coverage", "packages/a/dist"];
  const files = Object.fromEntries([...source, ...output].map((folder) => [`${folder}/src/coverage/a`, ""]));
  for (const folder of output.slice(2)) delete files[`${folder}/src/coverage/a`];
  const { world, pipeline, verdict } = await testPipeline("extends: [coding]", { files });
  const deleting = (folders) => folders.map((folder) => `delete ${folder}`);
  expectVerdicts(verdict, { ask: deleting(source), allow: deleting(output) });
  expect(pipeline.policy.isUniformBelow("delete", world.path("node_modules"))).toBe(true);
});

test("templates and public certificates are not secrets", async () => {
  const { verdict } = await testPipeline("extends: [coding]");
  expectVerdicts(verdict, {
    allow: ["read .env-example", "read .env.local.sample", "read vendor/cacert.pem", "read jwt.pub.pem"],
    deny: ["read .env.example.local", "read .envexample", "read jwt.pem"],
  });
});

test("a link in a repository does not carry a preset's grant out of it", async () => {
  const world = testWorld({ policy: "extends: [coding]", files: { "~/Documents/a": "" } });
  symlinkSync("../Documents", world.path("target"));
  const policy = await loadPolicy({ policy: world.policy, cwd: world.project, env: world.env });
  expect(policy.path("delete", world.path("~/Documents/a"), false).verdict).toBe("ask");
  expect(policy.paths(policy.settings.undo.output).has(world.path("~/Documents/a"))).toBe(false);
});

test("a folder on PATH opens its installation, and not the login or checkout beside it", async () => {
  const names = ["sdk/go/lib/a", ".fly/config.yml", ".fly/bin/fly", "work/lib/a", "work/.git/HEAD"];
  const world = testWorld({ files: Object.fromEntries(names.map((name) => [`~/${name}`, ""])) });
  const PATH = ["sdk/go", ".fly", "work"].map((name) => world.path(`~/${name}/bin`)).join(":");
  const policy = await loadPolicy({ policy: { extends: "review" }, cwd: world.project, env: { ...world.env, PATH } });
  const readable = names.filter((name) => policy.path("read", world.path(`~/${name}`), false).verdict === "allow");
  expect(readable).toEqual(["sdk/go/lib/a", ".fly/bin/fly"]);
});

test("a submodule's history is the project's own, and a forged pointer to another is not", async () => {
  const files = {
    ".git/modules/sub/config": "[core]\n\tworktree = ../../../sub\n",
    "sub/.git": "gitdir: ../.git/modules/sub\n",
    "forged/.git": "gitdir: ../.git/modules/sub\n",
  };
  const world = testWorld({ files });
  const verdictFrom = async (folder) => {
    const policy = await loadPolicy({ policy: { extends: "ci" }, cwd: world.path(folder), env: world.env });
    return policy.path("write", world.path(".git/modules/sub/index"), false).verdict;
  };
  expect([await verdictFrom("sub"), await verdictFrom("forged")]).toEqual(["allow", "deny"]);
});

test("a project at the home folder does not open the shell's start-up files", async () => {
  const world = testWorld();
  const policy = await loadPolicy({ policy: { extends: "coding" }, cwd: world.home, env: world.env });
  const verdict = (name) => policy.path("write", world.path(name), false).verdict;
  expect(["~/.bashrc", "~/notes.txt"].map(verdict)).toEqual(["ask", "allow"]);
});

test("git works without a question in a project that is one folder of a repository", async () => {
  const world = testWorld({ files: { "package/a": "" }, git: true });
  const options = { policy: { extends: "coding" }, cwd: world.path("package"), env: world.env };
  expectVerdicts((await testPipeline("", options)).verdict, {
    allow: ["shell git status", "shell git log", "shell git add a && git commit -m x"],
    ask: ["shell cat ../README.md"],
  });
});

test("the secrets preset knows the usual names and their backups, and looks into certificates and .npmrc", async () => {
  const block = (kind) => `-----BEGIN ${kind}-----\nAAAA\n-----END ${kind}-----\n`;
  const open = {
    "chain.pem": `subject=CN = dev\n${block("CERTIFICATE")}${block("CERTIFICATE")}`,
    ".npmrc": "save-exact=true\n//npm.example.test/:_authToken=${NPM_TOKEN}\n",
    ...Object.fromEntries(
      "vendor/a/b/c.key example.env .dev.vars.example src/env.ts".split(" ").map((name) => [name, "x"]),
    ),
  };
  const names =
    ".dev.vars prod.env .env~ #.env# .env.swp .prod.env.swp a.key~ terraform.tfstate secrets.json credentials.json";
  const banned = {
    "both.pem": block("CERTIFICATE") + block("PRIVATE KEY"),
    "own/cert.pem": block("CERTIFICATE"),
    "a/.npmrc": "//npm.example.test/:_authToken=decoy\n",
    ...Object.fromEntries(names.split(" ").map((name) => [name, "x"])),
  };
  const policy = "extends: [coding]\ndeny: { read: [own/*.pem], write: [own/*.pem] }";
  const { verdict } = await testPipeline(policy, { files: { ...open, ...banned } });
  const calls = (files) => Object.keys(files).flatMap((name) => [`read ${name}`, `write ${name}`]);
  expectVerdicts(verdict, { allow: calls(open), deny: calls(banned) });
});
