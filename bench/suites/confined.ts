import { execFileSync, spawn } from "node:child_process";
import { existsSync, mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { SandboxManager } from "@anthropic-ai/sandbox-runtime";
import { createGuard } from "../../dist/index.js";
import { median, type Row, race } from "../measure.ts";

const REPOSITORY = join(import.meta.dirname, "../..");
const AMBIT = join(REPOSITORY, "bin/ambit.cjs");
const RUNTIME = join(REPOSITORY, "node_modules/@anthropic-ai/sandbox-runtime/dist/cli.js");
const SIZES = (process.env.CONFINED_FILES ?? "1000,100000").split(",").map(Number);
const FILES_A_FOLDER = 20;
const PACKAGES = 100;
const BUILT = 500;

/** Clears `dist`, and compiles some sources into it with the esbuild of this repository. */
const BUILD = `rmSync("dist", { recursive: true, force: true });
require("esbuild").buildSync({ entryPoints: require("./entries.json"), outdir: "dist", minify: true });`;

interface World {
  readonly root: string;
  readonly project: string;
  readonly env: Record<string, string | undefined>;
}

function run({ project, env }: World, file: string, args: readonly string[]): Promise<void> {
  return new Promise((done, fail) => {
    let errors = "";
    const child = spawn(file, args, { cwd: project, env, stdio: ["ignore", "ignore", "pipe"] });
    child.stderr.on("data", (chunk) => (errors += chunk));
    child.on("close", (status) => (status === 0 ? done() : fail(new Error(`${args.at(-1)}: ${status} ${errors}`))));
  });
}

function makeWorld(files: number, registry: string): World {
  const root = realpathSync(mkdtempSync(join(tmpdir(), "ambit-bench-")));
  const project = join(root, "home/project");
  const sources = Array.from(
    { length: files },
    (_, n) => `src/${Math.floor(n / 1000)}/${Math.floor(n / FILES_A_FOLDER)}/${n}.ts`,
  );
  const dependencies = Object.fromEntries(Array.from({ length: PACKAGES }, (_, n) => [`package-${n}`, "1.0.0"]));
  const esbuild = realpathSync(join(REPOSITORY, "node_modules"));
  const texts = {
    ...Object.fromEntries(sources.map((name, n) => [name, `export const value${n}: number = ${n};\n`])),
    "ambit.yaml": `version: 1\nextends: [coding]\nallow:\n  read: [${esbuild}/esbuild, ${esbuild}/@esbuild]\n`,
    "package.json": JSON.stringify({ name: "bench", dependencies, scripts: { build: "node build.js" } }),
    "build.js": `const { rmSync } = require("node:fs");\n${BUILD.replace('"esbuild"', JSON.stringify(`${esbuild}/esbuild`))}`,
    "entries.json": JSON.stringify(sources.slice(0, BUILT)),
    ".gitignore": "node_modules\ndist\n.env\n",
    ".env": "TOKEN=1\n",
    "../.npmrc": `registry=${registry}\naudit=false\nfund=false\n`,
  };
  for (const [name, text] of Object.entries(texts)) {
    if (!existsSync(join(project, name, ".."))) mkdirSync(join(project, name, ".."), { recursive: true });
    writeFileSync(join(project, name), text);
  }
  const env = { PATH: process.env.PATH, HOME: join(root, "home"), AMBIT_HOME: join(root, "state"), CI: "1" };
  const commit =
    "git init -q && git add -A && git -c user.name=b -c user.email=b@example.com -c gc.auto=0 commit -qm b && sync";
  execFileSync("sh", ["-c", commit], { cwd: project, env });
  execFileSync(process.execPath, [AMBIT, "trust", "--yes"], { cwd: project, env, stdio: "ignore" });
  return { root, project, env };
}

/** Serves packages of 30 files each. */
async function startRegistry(): Promise<{ url: string; close(): void }> {
  const folder = mkdtempSync(join(tmpdir(), "ambit-bench-"));
  mkdirSync(join(folder, "package"));
  for (let n = 0; n < 30; n++) writeFileSync(join(folder, `package/${n}.js`), `exports.n = ${n};\n`.repeat(100));
  const tarballs = new Map<string, Buffer>();
  for (let n = 0; n < PACKAGES; n++) {
    writeFileSync(join(folder, "package/package.json"), JSON.stringify({ name: `package-${n}`, version: "1.0.0" }));
    tarballs.set(`/package-${n}.tgz`, execFileSync("tar", ["czf", "-", "package"], { cwd: folder }));
  }
  rmSync(folder, { recursive: true });
  const server = createServer(({ url = "", headers }, response) => {
    const version = { name: url.slice(1), version: "1.0.0", dist: { tarball: `http://${headers.host}${url}.tgz` } };
    response.end(tarballs.get(url) ?? JSON.stringify({ name: version.name, versions: { "1.0.0": version } }));
  });
  await new Promise<void>((done) => server.listen(0, "127.0.0.1", done));
  return { url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/`, close: () => server.close() };
}

async function* startUp(world: World, size: string): AsyncGenerator<Row> {
  const { project, root, env } = world;
  // The same bounds, less the search for secrets in every folder, which the peer repeats for each command.
  const settings = {
    filesystem: { denyRead: [join(project, ".env")], allowWrite: [project], denyWrite: [] },
    network: { allowedDomains: ["registry.npmjs.org"], deniedDomains: [] },
  };
  writeFileSync(join(root, "runtime.json"), JSON.stringify(settings));
  const [ours = 0, theirs = 0] = await race(
    [
      () => run(world, process.execPath, [AMBIT, "run", "--", "true"]),
      () => run(world, process.execPath, [RUNTIME, "--settings", join(root, "runtime.json"), "true"]),
    ],
    { rounds: 15 },
  );
  yield { work: `ambit run -- true, ${size}`, beside: "sandbox-runtime, CLI", ours, theirs, target: 5 };

  process.chdir(project);
  const peerCommand = async (): Promise<void> => {
    await run(world, "/bin/sh", ["-c", await SandboxManager.wrapWithSandbox("true")]);
    SandboxManager.cleanupAfterCommand();
  };
  const beside = "sandbox-runtime, library";
  const [oneOff = 0, peerOneOff = 0] = await race(
    [
      async () => {
        const guard = await createGuard({ cwd: project, env });
        await guard.spawn("true");
        await guard.close();
      },
      () => SandboxManager.initialize(settings).then(peerCommand).then(SandboxManager.reset),
    ],
    { rounds: 9 },
  );
  yield { work: `a new guard for one "true", ${size}`, beside, ours: oneOff, theirs: peerOneOff, target: 2 };

  const guard = await createGuard({ cwd: project, env });
  await SandboxManager.initialize(settings);
  const [library = 0, peer = 0] = await race([() => guard.spawn("true"), peerCommand], { rounds: 50, warmUp: 10 });
  await Promise.all([guard.close(), SandboxManager.reset()]);
  process.chdir(REPOSITORY);
  yield { work: `guard.spawn("true"), ${size}`, beside, ours: library, theirs: peer, target: 2 };
}

async function* realWork(world: World, size: string): AsyncGenerator<Row> {
  const confined = (text: string) => () => run(world, process.execPath, [AMBIT, "run", "--shell", text]);
  const [start = 0] = await race([confined("true")], { rounds: 9 });
  for (const text of ["git status", "npm run build", "npm install"]) {
    const times: [number[], number[]] = [[], []];
    for (let round = 0; round < 6; round++) {
      for (const [side, work] of [confined(text), () => run(world, "bash", ["--norc", "-c", text])].entries()) {
        rmSync(join(world.project, "node_modules"), { recursive: true, force: true });
        const [time = 0] = await race([work], { rounds: 1, warmUp: 0 });
        if (round > 0) times[side]?.push(time);
      }
    }
    const note = `less ${(start / 1000).toFixed(0)} ms of start-up`;
    yield {
      work: `${text}, confined, ${size}`,
      beside: "unconfined",
      ours: median(times[0]) - start,
      theirs: median(times[1]),
      target: 1 / 1.25,
      note,
    };
  }
}

/** Needs bubblewrap, and for the peer socat and ripgrep. `CONFINED_FILES` chooses the sizes of the projects. */
export default async function* measure(): AsyncGenerator<Row> {
  const registry = await startRegistry();
  for (const files of SIZES) {
    const world = makeWorld(files, registry.url);
    const size = `${files.toLocaleString("en")} files`;
    try {
      yield* startUp(world, size);
      if (files === SIZES.at(-1)) yield* realWork(world, size);
    } finally {
      await run(world, process.execPath, [AMBIT, "stop"]);
      rmSync(world.root, { recursive: true, force: true });
    }
  }
  registry.close();
}
