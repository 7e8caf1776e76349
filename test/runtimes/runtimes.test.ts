import { execFile, execFileSync } from "node:child_process";
import { mkdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { build } from "esbuild";
import { afterAll, beforeAll, expect, test } from "vitest";
import { testListener } from "../support/guard.ts";
import { AMBIT, makeWorld, REPOSITORY } from "../support/world.ts";

const program = (name) => join(import.meta.dirname, "node_modules/.bin", name);
const RUNTIMES = { Bun: [program("bun")], Deno: [program("deno"), "run", "--allow-all", "--no-check"] };

const world = makeWorld({
  files: {
    "package.json": "{}",
    "app.mjs": `import { createGuard } from "ambit-guard";
      const [host, url] = process.argv.slice(2);
      createGuard({ policy: { extends: ["secrets"], allow: { network: [host] } } })
        .then((guard) => guard.fetch(url).finally(guard.close))
        .then(() => console.log("fetched"), (error) => console.log(error.name, error.message));`,
  },
});
beforeAll(() => {
  execFileSync(process.execPath, [join(REPOSITORY, "scripts/setup.mjs"), "test/runtimes"]);
  mkdirSync(world.path("node_modules"));
  symlinkSync(REPOSITORY, world.path("node_modules/ambit-guard"));
});
afterAll(world.remove);

const run = ([file, ...args]) =>
  new Promise((done) => {
    const env = { ...world.env, DENO_NO_UPDATE_CHECK: "1", DO_NOT_TRACK: "1" };
    const child = execFile(file, args, { cwd: world.project, env }, (_error, stdout, stderr) =>
      done({ status: child.exitCode, output: stdout + stderr }),
    );
    child.stdin.end();
  });

/** Has the program follow a redirect from a granted server to another. */
async function redirected(command) {
  const [granted, other] = [await testListener(), await testListener()];
  const { output } = await run([...command, granted.host, `${granted.url}/to?${other.url}`]);
  return { output, reached: [granted.requests.length, other.requests.length] };
}

async function bundled(format, external) {
  const outfile = world.path(`out/app-${external.length}.${format === "esm" ? "mjs" : "cjs"}`);
  const options = { bundle: true, platform: "node", logLevel: "silent" };
  await build({ ...options, entryPoints: [world.path("app.mjs")], outfile, format, external });
  return [process.execPath, outfile];
}

test.each(Object.keys(RUNTIMES))("on %s the library and the command refuse to start", async (name) => {
  expect(await redirected([...RUNTIMES[name], "app.mjs"])).toEqual({
    output: `AmbitError Ambit cannot enforce its bounds on ${name}. Run this program with Node.\n`,
    reached: [0, 0],
  });
  expect(await run([...RUNTIMES[name], AMBIT, "hook", "claude-code"])).toEqual({
    status: 2,
    output: `Ambit cannot enforce its bounds on ${name}. Run it with Node.\n`,
  });
});

test.each(["esm", "cjs"])("in a bundle of the format %s it asks to be external, and then works", async (format) => {
  expect(await redirected(await bundled(format, []))).toEqual({
    output: "AmbitError Ambit cannot run from inside a bundle. Mark ambit-guard as external, and install it.\n",
    reached: [0, 0],
  });
  expect(await redirected(await bundled(format, ["ambit-guard"]))).toEqual({
    output: expect.stringMatching(/^AmbitDenied/),
    reached: [1, 0],
  });
});
