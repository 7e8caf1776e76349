import { execFile, execFileSync, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { cpSync, existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { createInterface } from "node:readline";
import { promisify } from "node:util";
import { serve } from "@hono/node-server";
import { createMcpHandler } from "@modelcontextprotocol/server";
import { Ajv } from "ajv";
import { publint } from "publint";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { parse } from "yaml";
import { folderHolding } from "../src/core/os/places.ts";
import { connect, FILESYSTEM_SERVER } from "./support/mcp.ts";
import { makeServer } from "./support/mcp-stateless-server.mjs";
import { eventually, testReceiver } from "./support/receiver.ts";
import { appendRecords } from "./support/records.ts";
import { makeWorld, REPOSITORY } from "./support/world.ts";

const MOST_MEGABYTES = 45;

const manifest = JSON.parse(readFileSync(join(REPOSITORY, "package.json"), "utf8"));
const world = makeWorld({ policy: { allow: { read: ["."], write: ["."], delete: ["logs"] } } });
const installed = world.path("node_modules/ambit-guard");
const run = (program, ...args) => spawnSync(program, args, { cwd: world.project, env: world.env, encoding: "utf8" });
const AMBIT = [process.execPath, join(installed, manifest.bin.ambit)];
const ambit = (...args) => run(...AMBIT, ...args);
/** Leaves this process free to answer. Rejects unless the status is 0. */
const runAsync = (program, ...args) => promisify(execFile)(program, args, { cwd: world.project, env: world.env });
let megabytes = 0;

/** Copies, and not links, through which a dev dependency could be found. */
function copyDependencies(folder) {
  const { dependencies, optionalDependencies } = JSON.parse(readFileSync(join(folder, "package.json"), "utf8"));
  for (const name of Object.keys({ ...dependencies, ...optionalDependencies })) {
    const holder = folderHolding(`node_modules/${name}`, folder);
    // It is for another platform.
    if (!holder && name in optionalDependencies) continue;
    const source = join(holder, "node_modules", name);
    cpSync(source, world.path(relative(REPOSITORY, source)), { recursive: true });
    copyDependencies(source);
  }
}

/** The tarball beside only its declared dependencies, which is what a user's npm would make of it. */
function installOffline() {
  const pack = ["pack", "--ignore-scripts", "--silent", "--pack-destination", world.root];
  const tarball = execFileSync("npm", pack, { cwd: REPOSITORY, encoding: "utf8" }).trim().split("\n").at(-1);
  mkdirSync(installed, { recursive: true });
  execFileSync("tar", ["-xzf", join(world.root, tarball), "-C", installed, "--strip-components=1"]);
  copyDependencies(REPOSITORY);
}

beforeAll(() => {
  const source = process.env.AMBIT_INSTALL_FROM;
  world.write("package.json", "{}");
  if (source) execFileSync("npm", ["install", source], { cwd: world.project });
  else installOffline();
  megabytes = Number.parseInt(run("du", "-sk", "node_modules").stdout, 10) / 1024;
  mkdirSync(world.path("node_modules/@types"), { recursive: true });
  symlinkSync(join(REPOSITORY, "node_modules/@types/node"), world.path("node_modules/@types/node"));
}, 600_000);
afterAll(world.remove);

test("its exports are sound", async () => {
  expect((await publint({ pkgDir: installed, pack: false, level: "warning" })).messages).toEqual([]);
});

test(`takes at most ${MOST_MEGABYTES} MB`, () => {
  expect(megabytes).toBeLessThanOrEqual(MOST_MEGABYTES);
});

test("its declarations import only what is installed, or the framework that they are for", () => {
  const types = join(installed, "dist/types");
  const imports = readdirSync(types, { recursive: true })
    .filter((file) => file.endsWith(".d.ts"))
    .flatMap((file) =>
      [...readFileSync(join(types, file), "utf8").matchAll(/(?:from |import ?\(?)"([^"]+)"/g)].map(([, name]) =>
        name.startsWith(".") ? join(types, dirname(file), name.replace(/\.ts$/, ".d.ts")) : name,
      ),
    );
  const declared = Object.keys({ ...manifest.dependencies, ...manifest.peerDependencies });
  const isThere = (name) =>
    name.startsWith("/")
      ? existsSync(name)
      : name.startsWith("node:") || declared.some((each) => `${name}/`.startsWith(`${each}/`));
  expect(imports).toContain("valibot");
  expect(imports.filter((name) => !isThere(name))).toEqual([]);
});

test("it carries the licences of the code in its bundles", () => {
  const notices = readFileSync(join(installed, "dist/THIRD-PARTY-NOTICES.txt"), "utf8");
  for (const name of ["@modelcontextprotocol/client", "hono", "preact", "unbash", "ajv"]) {
    expect(notices).toContain(readFileSync(join(REPOSITORY, "node_modules", name, "LICENSE"), "utf8").trim());
  }
});

test("the library imports, with its types", () => {
  world.write(
    "use.mts",
    `import { AmbitDenied, createGuard, type Decision } from "ambit-guard";
    const guard = await createGuard({ policy: { extends: ["review"], allow: { read: ["."] } } });
    const decision: Decision = guard.check({ op: "read", target: "use.mts" });
    const text: string = await guard.fs.readFile("use.mts", "utf8");
    // @ts-expect-error: no such operation
    const wrong = () => guard.check({ op: "reed", target: "" });
    console.log(decision.verdict, text.length > 0, await guard.fs.rm("use.mts").catch((error) => error instanceof AmbitDenied));
    await guard.close();`,
  );
  const compiled = run(
    join(REPOSITORY, "node_modules/.bin/tsc"),
    "--strict",
    "--module",
    "nodenext",
    "--types",
    "node",
    "use.mts",
  );
  expect(compiled.stdout).toBe("");
  expect(run(process.execPath, "use.mjs").stdout).toBe("allow true true\n");
});

test("ambit verify runs", () => {
  const { status, stdout } = ambit("verify", "--policy", "ambit.yaml", "--json");
  expect(JSON.parse(stdout).summary).toMatchObject({ breached: 0, overblocked: 0, inconclusive: 0 });
  expect(status).toBe(0);
});

test("ambit verify probes an MCP server, and the library can load that target", async () => {
  const [server, only] = [`${FILESYSTEM_SERVER.join(" ")} {project}`, "default-deny/read/document"];
  const { stdout } = ambit("verify", "--policy", "ambit.yaml", "--json", "--mcp", server, "--only", only);
  expect(JSON.parse(stdout).summary.held).toBeGreaterThan(0);
  const chunk = readdirSync(join(installed, "dist")).find((name) => /^mcp-\w+\.js$/.test(name));
  await runAsync(process.execPath, join(installed, "dist", chunk));
});

test("ambit mcp guards a remote server", async () => {
  const options = { port: 0, hostname: "127.0.0.1", overrideGlobalObjects: false };
  const server = serve({ ...options, fetch: createMcpHandler(() => makeServer()).fetch });
  onTestFinished(() => server.close().closeAllConnections());
  await once(server, "listening");
  world.write("mcp.yaml", "allow: { tool: [srv/echo] }");
  const url = `http://127.0.0.1:${server.address().port}/mcp`;
  const client = await connect(world, [...AMBIT, "mcp", "--name", "srv", "--policy", "mcp.yaml", "--url", url]);
  expect((await client.use("echo", { text: "hi" })).text).toBe("hi");
  expect((await client.use("secret")).text).toMatch(/^Ambit refused/);
});

test("ambit export reaches a collector", async () => {
  const collector = await testReceiver();
  appendRecords(world.state, [{ target: "/exported" }]);
  await runAsync(...AMBIT, "export", "--otlp", collector.url);
  expect(collector.requests.at(-1).body).toContain("/exported");
});

test("a refusal reaches a webhook", async () => {
  const hook = await testReceiver();
  world.write(
    "refused.mjs",
    `import { createGuard } from "ambit-guard";
    const guard = await createGuard({ policy: { alerts: [{ webhook: "${hook.url}" }] } });
    await guard.fs.rm("refused.mjs").catch(() => guard.close());`,
  );
  await runAsync(process.execPath, "refused.mjs");
  await eventually(() => expect(hook.requests[0].json.text).toContain("[DENIED] FileDelete"));
});

test("the console serves its page", async () => {
  const args = [AMBIT[1], "console", "--json", "--policy", "ambit.yaml"];
  const child = spawn(process.execPath, args, { cwd: world.project, env: world.env });
  const exited = once(child, "exit");
  onTestFinished(() => child.kill() && exited);
  const [line] = await once(createInterface({ input: child.stdout }), "line");
  expect(await (await fetch(JSON.parse(line).url)).text()).toContain("<script");
});

test("ambit trust shows what changed", () => {
  for (const folder of ["a", "b"]) {
    world.write("sub/ambit.yaml", `allow: { read: [${folder}] }\n`);
    expect(ambit("trust", "sub/ambit.yaml", "--yes").stdout).toContain(`read: [${folder}]`);
  }
});

test("the sandbox for macOS comes along, and starts", () => {
  const script = "node_modules/@anthropic-ai/sandbox-runtime/dist/cli.js";
  expect(run(process.execPath, script, "--help").stdout).toContain("--settings");
});

test("an agent cannot change the installed code or what it depends on", () => {
  const statuses = ["ambit-guard/dist/cli.cjs", "yaml", "other/index.js"].map(
    (path) => ambit("check", "--policy", "ambit.yaml", "write", `node_modules/${path}`).status,
  );
  expect(statuses).toEqual([1, 1, 0]);
});

test("the schema for editors takes the presets and refuses a misspelt key", () => {
  const isValid = new Ajv({ strict: false, validateFormats: false }).compile(
    JSON.parse(readFileSync(join(installed, "dist/schema.json"), "utf8")),
  );
  const presets = ["secrets", "review", "ci", "coding"].map((name) =>
    parse(readFileSync(join(installed, `presets/${name}.yaml`), "utf8")),
  );
  expect([...presets, { alow: {} }].map((document) => isValid(document))).toEqual([true, true, true, true, false]);
});
