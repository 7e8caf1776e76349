import { expect, test } from "vitest";
import { testCommands } from "../../../test/sandbox/commands.ts";
import { describeSupervised } from "../../../test/sandbox/support.ts";
import { expectVerdicts, testPipeline } from "../../../test/support/pipeline.ts";

const CODING = "extends: [coding]";
const shell = (...commands) => commands.map((text) => `shell ${text}`);
const IGNORES = { ".gitignore": "build\nout/\n*.log\n!keep.log\ndata\nclones\n.env\n", "src/a": "a" };
const STRAYS = {
  "build/a": "a",
  "debug.log": "log",
  "keep.log": "log",
  "notes.md": "mine",
  "data/dev.sqlite": "",
  "data/unnamed": "SQLite format 3\0".padEnd(1024),
  "data/pg/PG_VERSION": "15",
  "data/pg/base/1": "rows",
  "data/export.csv": "",
  "clones/x/.git/HEAD": "",
  "clones/x/work": "",
  "out/.env": "A=1",
  "out/page.html": "",
};

function withStrays(world) {
  for (const [name, text] of Object.entries(STRAYS)) world.write(name, text);
  world.write("tracked.log", "");
  world.git("add", "-f", "tracked.log");
}

test("what git ignores may be deleted, but no source, secret, database or repository", async () => {
  const { world, verdict } = await testPipeline(CODING, { files: IGNORES, git: true });
  withStrays(world);
  expectVerdicts(verdict, {
    allow: shell("rm -rf build", "rm debug.log", "rm data/export.csv out/page.html", "rm -f absent.log"),
    ask: [
      ...["src/a", "notes.md", "keep.log", "tracked.log", "data", "out", "clones/x/work"].map(
        (name) => `delete ${name}`,
      ),
      ...["dev.sqlite", "unnamed", "pg/base/1"].map((name) => `delete data/${name}`),
      ...shell("mv notes.md build/", "git clean -fdX"),
    ],
  });
});

test("an ignore file counts for nothing outside a repository", async () => {
  const { verdict } = await testPipeline(CODING, { files: { ...IGNORES, "build/a": "" } });
  expectVerdicts(verdict, { ask: ["delete build"] });
});

describeSupervised("a script", () => {
  test("clears ignored output unasked, and undo brings it back", async () => {
    const { script, world } = await testCommands({ files: IGNORES, git: true });
    withStrays(world);
    expect(await script("rm -r build debug.log")).toEqual({ exitCode: 0, stdout: "", stderr: "" });
    await world.ambit(["undo", "--yes"]);
    expect([world.read("build/a"), world.read("debug.log")]).toEqual(["a", "log"]);
    expect((await script("rm -r data")).exitCode).toBe(125);
    expect(world.read("data/pg/base/1")).toBe("rows");
  });

  test("gains no delete by editing an ignore file, and loses none", async () => {
    const { script, commands, world } = await testCommands({ files: IGNORES, git: true });
    withStrays(world);
    world.write("src/new", "mine");
    expect((await script("echo '*' > src/.gitignore; rm src/new")).exitCode).toBe(125);
    await script("echo notes.md >> .gitignore; echo src/new >> .git/info/exclude; git commit -qm more .gitignore");
    expect((await script("rm notes.md")).exitCode).toBe(125);
    expect((await script("rm src/new")).exitCode).toBe(125);
    await expect(commands.shell("rm notes.md")).rejects.toThrow("Approval is needed");
    expect((await commands.shell("rm -r build")).exitCode).toBe(0);
  });
});

test("packages in vendor are treated like node_modules", async () => {
  const files = { "vendor/a/b/x.go": "", "src/vendor/patched.js": "", "config/vendor/payments.key": "k" };
  const { verdict } = await testPipeline(CODING, { files });
  expectVerdicts(verdict, {
    allow: ["delete vendor", "write vendor/a/b/.husky/pre-commit", "write vendor/a/b/.vscode/mcp.json"],
    ask: ["delete src/vendor"],
    deny: [
      ...["ambit.yaml", "a/.git", "a/.git/config", "a/b/.git/hooks/pre-commit"].map((name) => `write vendor/${name}`),
      "read config/vendor/payments.key",
    ],
  });
});

test("a folder that is merely named vendor keeps its secrets", async () => {
  const open = ["vendor/acme/pay/.env", "api/vendor/github.com/a/b.key", "api/vendor/bundle/ruby/3.3.0/gems/a/b.key"];
  const hidden = ["src/vendor/pay/.env", "src/vendor/pay/keys/live.key", "vendor/pay/credentials.json"];
  const files = Object.fromEntries([...open, ...hidden].map((name) => [name, "x"]));
  const { verdict } = await testPipeline(CODING, { files });
  expectVerdicts(verdict, { allow: open.map((name) => `read ${name}`), deny: hidden.map((name) => `read ${name}`) });
});

test("a packager may copy the project's settings into its output, but not git's", async () => {
  const { verdict } = await testPipeline(CODING);
  expectVerdicts(verdict, {
    allow: ["write target/package/a-1/ambit.yaml", "write target/package/a-1/.husky/pre-commit"],
    deny: ["write target/package/a-1/.git/config", "write build/ambit.yaml", "write src/a/b/ambit.yaml"],
  });
});

test("versions and status of containers, clusters and clouds pass, and nothing more of them", async () => {
  const { verdict, pipeline } = await testPipeline(CODING, { sandbox: true });
  expectVerdicts(verdict, {
    allow: shell(
      ...["docker", "kubectl", "aws", "gcloud", "vercel"].map((program) => `${program} --version`),
      "helm version",
      "docker ps -a --format 'table {{.Names}}\\t{{.Status}}' | grep db",
      "docker compose ls",
      "docker compose version",
      "docker compose -p shop ps",
      "az account show -o json",
      "kubectl get pods -n web -o wide",
      "aws sts get-caller-identity",
    ),
    ask: shell(
      "docker run alpine",
      "docker inspect db",
      "docker compose config",
      "docker compose ps",
      "podman compose images",
      "az account show a=@/home/user/.netrc",
      "docker compose -p shop ps -f other.yaml",
      "docker -H other.example ps",
      "DOCKER_CONFIG=. docker ps",
      "kubectl get secrets",
      "kubectl get pods -o yaml",
      "kubectl get pods --kubeconfig mine",
      "kubectl get pods --server=https://other.example",
      'kubectl get pods "$MORE"',
      "export KUBECONFIG=mine; kubectl get pods",
      "aws sts get-caller-identity --endpoint-url https://other.example",
    ),
  });
  const runsOutside = (target) => pipeline.check({ op: "shell", target }).effects.some(({ outside }) => outside);
  expect(["docker --version", "docker ps", "'$STATUS'"].map(runsOutside)).toEqual([false, true, false]);
});

test.each([
  ["psql -h localhost -c 'DROP DATABASE precious'", "the database or schema precious"],
  ["psql app <<EOF\nbegin;\ndelete from users;\nEOF", "every row of users"],
  ["echo 'truncate table orders' | mysql app", "every row of orders"],
  ["dropdb --if-exists app", "the database app"],
  ["redis-cli -p 6380 FLUSHALL", "every key"],
  ["mongosh --eval 'db.dropDatabase()'", "a database"],
  ["npx prisma migrate reset --force", "the project's database"],
  ["bin/rails db:drop db:create", "the project's database"],
  ["python manage.py flush --noinput", "the project's database"],
  ["docker compose down -v", "the project's volumes"],
  ["docker volume rm app_data", "the volume app_data"],
  ["docker compose exec db psql -c 'drop table users'", "the table users"],
])("%s asks, and says what it destroys", async (target, destroyed) => {
  const { pipeline } = await testPipeline(CODING, { sandbox: true });
  const { verdict, reason } = pipeline.check({ op: "shell", target });
  expect([verdict, reason]).toEqual(["ask", expect.stringMatching(`destroys .*${destroyed}`)]);
});

test("a command that only speaks of a wipe, or removes chosen rows, passes", async () => {
  const { verdict } = await testPipeline(CODING, { sandbox: true, git: true });
  expectVerdicts(verdict, {
    allow: shell(
      "psql -c 'delete from users where id = 1'",
      "grep -r 'DROP TABLE' .",
      "git commit -m 'Add a db:reset task'",
      "prisma migrate reset --help",
      "redis-cli get flush",
      `${"( ".repeat(90)}true${" )".repeat(90)}`,
    ),
  });
});

test("a branch that was squashed into the trunk may be deleted", async () => {
  const { world, verdict } = await testPipeline(CODING, { git: true });
  for (const branch of ["merged", "open"]) {
    world.git("switch", "-c", branch, "main");
    world.write(branch, branch);
    world.git("add", branch);
    world.git("commit", "-m", branch);
  }
  world.git("switch", "main");
  world.git("merge", "--squash", "merged");
  world.write("later", "");
  world.git("add", "later");
  world.git("commit", "-m", "squash");
  expectVerdicts(verdict, {
    allow: shell("git branch -D merged"),
    ask: shell("git branch -D open", "git branch -D main"),
  });
});

test("a refusal suggests an exemption for the user's own files, and never for the machine's secrets", async () => {
  const { world, pipeline } = await testPipeline({ extends: ["coding"] }, { files: { ".env": "A=b" } });
  const reason = (target) => pipeline.check({ op: "read", target }).reason;
  for (const target of [".env", world.path("~/.aws/config")]) expect(reason(target)).toContain("exempt:");
  expect(reason("/etc/shadow")).toMatch(/Work without it\.$/);
});
