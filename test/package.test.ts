import { execFileSync, spawnSync } from "node:child_process";
import { mkdirSync, readFileSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { Ajv } from "ajv";
import { publint } from "publint";
import { afterAll, beforeAll, expect, test } from "vitest";
import { parse } from "yaml";
import { makeWorld, REPOSITORY } from "./support/world.ts";

const manifest = JSON.parse(readFileSync(join(REPOSITORY, "package.json"), "utf8"));
const world = makeWorld({ policy: { allow: { read: ["."], write: ["."], delete: ["logs"] } } });
const installed = world.path("node_modules/ambit-guard");
const run = (program, ...args) => spawnSync(program, args, { cwd: world.project, env: world.env, encoding: "utf8" });
const ambit = (...args) => run(process.execPath, join(installed, manifest.bin.ambit), ...args);

// The tarball beside only its declared dependencies, which is what a user's npm would make of it.
beforeAll(() => {
  const pack = ["pack", "--ignore-scripts", "--silent", "--pack-destination", world.root];
  const tarball = execFileSync("npm", pack, { cwd: REPOSITORY, encoding: "utf8" }).trim().split("\n").at(-1);
  mkdirSync(installed, { recursive: true });
  execFileSync("tar", ["-xzf", join(world.root, tarball), "-C", installed, "--strip-components=1"]);
  for (const name of [...Object.keys(manifest.dependencies), "@types/node"]) {
    mkdirSync(dirname(world.path(`node_modules/${name}`)), { recursive: true });
    symlinkSync(join(REPOSITORY, "node_modules", name), world.path(`node_modules/${name}`));
  }
});
afterAll(world.remove);

test("its exports are sound", async () => {
  expect((await publint({ pkgDir: installed, pack: false, level: "warning" })).messages).toEqual([]);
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
