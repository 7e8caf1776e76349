import { symlinkSync } from "node:fs";
import { expect, test } from "vitest";
import { SECRET, testWorld } from "../../../../test/support/world.ts";
import { loadPolicy } from "../../../core/config/policy-loader.ts";
import { parsePolicy } from "../../../core/policy/parse.ts";
import { starterPolicy } from "../starter-policy.ts";
import { surveyProject } from "./survey.ts";

async function survey(world) {
  const policy = await loadPolicy({ policy: { extends: "coding" }, cwd: world.project, env: world.env });
  return surveyProject(policy, world.env);
}
const textsIn = async (world) => (await survey(world)).needs.map(({ text }) => text);

test.each([
  [
    ".npmrc",
    `@a:registry=https://me:${SECRET}@npm.example.com:8443/x\n; registry=https://old.example.com\nproxy=http://p.example.com`,
    ["npm.example.com:8443"],
  ],
  [
    ".npmrc",
    "\ufeffregistry = https://npm.example.com\r\n@b:registry=https://registry.npmjs.org\r\n",
    ["npm.example.com"],
  ],
  [".npmrc", "registry=https://*.example.com\n@a:registry=https://$HOST/\n@b:registry=http://169.254.1.1", []],
  [".yarnrc.yml", 'npmScopes:\n  a:\n    npmRegistryServer: "https://y.example.com"', ["y.example.com"]],
  ["yarn.lock", 'a@1:\n  resolved "https://stray.example.com/a.tgz#1"', ["stray.example.com"]],
  [
    "pyproject.toml",
    '[project.urls]\nurl = "https://h.example.com"\n[[tool.uv.index]]\nurl = "https://py.example.com"',
    ["py.example.com"],
  ],
  [
    "requirements.txt",
    "--extra-index-url https://py.example.com/simple # not https://h.example.com",
    ["py.example.com"],
  ],
  [".cargo/config.toml", '[registries.a]\nindex = "sparse+https://c.example.com/"', ["c.example.com"]],
  [
    "pom.xml",
    "<url>https://h.example.com</url><repositories><url>https://m.example.com</url></repositories>",
    ["m.example.com"],
  ],
  ["gradle/wrapper/gradle-wrapper.properties", "distributionUrl=https\\://g.example.com/g.zip", ["g.example.com"]],
  [
    "compose.yaml",
    'services:\n  db:\n    ports: ["5433:5432", "127.0.0.1:$' +
      '{P:-6380}:6379", 9000, "53:53/udp", { published: 81, target: 80 }]\n  idle:',
    ["localhost:5433", "localhost:6380", "localhost:81"],
  ],
  [
    ".env.example",
    'PORT=3000\nAPP=http://localhost:3000\nexport DB="postgres://u:p@localhost/a"\nREDIS_PORT=6379\nMAIL_HOST=m.example.com\nMAIL_PORT=25',
    ["localhost:5432", "localhost:6379"],
  ],
  [".env", "DB_PORT=5432", []],
  [".pre-commit-config.yaml", "repos:\n  - repo: https://h.example.com/a/b\n  - repo: local", ["h.example.com"]],
  ["lefthook.yml", "remotes:\n  - git_url: git@h.example.com:a/b", ["h.example.com:22"]],
])("%s with %j needs %j", async (name, text, needs) => {
  expect(await textsIn(testWorld({ files: { [name]: text } }))).toEqual(needs);
});

test("it finds the remote, the hooks, and only those banned files that are committed for tests", async () => {
  const files = {
    ".env": "",
    "deploy.key": "",
    ".env.test": "",
    "test/[a].pem": "",
    "test/a.txt": "",
    ".husky/pre-commit": "",
  };
  const world = testWorld({ files, git: true });
  world.write("test/untracked.pem", "");
  world.git("remote", "add", "origin", `https://me:${SECRET}@git.example.com/a.git`);
  expect(await textsIn(world)).toEqual(["git.example.com", ".env.test", "test/\\[a\\].pem"]);
  expect((await survey(world)).remarks).toEqual([expect.stringContaining("npx husky")]);
});

test("it follows no link out of the project, and names a file that it cannot read", async () => {
  const world = testWorld({ files: { "~/.other": "registry=https://private.example.com", "compose.yaml": "a: [" } });
  symlinkSync("../.other", world.path(".npmrc"));
  expect(await survey(world)).toEqual({ needs: [], remarks: [expect.stringContaining("compose.yaml")] });
});

test("text from the repository stays text, and only what is granted is in force", async () => {
  const services = { "a\nallow: { shell: ['*'] }\u2028\u001b[2J": { ports: ["1:1"] }, b: { ports: ["2:2"] } };
  const odd = "test/a], shell: [b #*.pem";
  const files = { "compose.yaml": JSON.stringify({ services }), [odd]: "", "test/a\nb.pem": "" };
  const world = testWorld({ files, git: true });
  const { needs } = await survey(world);
  const documentWith = (granted) => parsePolicy(starterPolicy(world.project, "coding", needs, granted), "").document;
  const bare = { version: 1, extends: ["coding"] };
  expect(documentWith([])).toEqual(bare);
  expect(documentWith([needs[1]])).toEqual({ ...bare, allow: { network: ["localhost:2"] } });
  expect(documentWith(needs)).toEqual({
    ...bare,
    allow: { network: ["localhost:1", "localhost:2"] },
    exempt: { read: ["test/a\\], shell: \\[b #\\*.pem"] },
  });
});

test("the starter policy names the project's own package manager", () => {
  const world = testWorld({ files: { "package.json": "{}", "pnpm-lock.yaml": "" } });
  expect(starterPolicy(world.project, "coding", [], [])).toContain("[pnpm test]");
});

test("the starter policy has nothing that a version or a setting of Prettier would change", () => {
  const { project } = testWorld();
  const needs = [1, 2].map((port) => ({ section: "allow", op: "network", text: `localhost:${port}`, why: "db" }));
  for (const base of ["coding", "./team/base.yaml"]) {
    for (const granted of [[], [needs[1]], needs]) {
      const text = starterPolicy(project, base, needs, granted);
      expect(text.slice(text.indexOf("extends:"))).not.toMatch(/\n\n|"|^# +- .*\n +- /m);
      expect(parsePolicy(text, "").document.extends).toEqual([base]);
    }
  }
});
