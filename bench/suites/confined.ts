import { execFileSync, spawn } from "node:child_process";
import { createHash } from "node:crypto";
import { once } from "node:events";
import {
  cpSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  realpathSync,
  rmSync,
  symlinkSync,
  truncateSync,
  writeFileSync,
} from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { SandboxManager } from "@anthropic-ai/sandbox-runtime";
import { createGuard } from "../../dist/index.js";
import { BANNED_FILES, TREE_LISTINGS } from "../../src/core/state/layout.ts";
import { median, type Row, race, THINKING_MS } from "../measure.ts";

const REPOSITORY = join(import.meta.dirname, "../..");
const AMBIT = join(REPOSITORY, "bin/ambit.cjs");
const RUNTIME = join(REPOSITORY, "node_modules/@anthropic-ai/sandbox-runtime/dist/cli.js");
const SIZES = (process.env.CONFINED_FILES ?? "1000,100000").split(",").map(Number);
const FILES_A_FOLDER = 20;
const MODULES = realpathSync(join(REPOSITORY, "node_modules"));
const UNPACKED = 25_000;
const ROUNDS = 5;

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

function sources(count: number): Record<string, string> {
  const name = (n: number): string => `src/${Math.floor(n / 1000)}/${Math.floor(n / FILES_A_FOLDER)}/${n}.ts`;
  return Object.fromEntries(Array.from({ length: count }, (_, n) => [name(n), `export const value${n} = ${n};\n`]));
}

function writeAll(folder: string, texts: Record<string, string>): void {
  for (const [name, text] of Object.entries(texts)) {
    if (!existsSync(join(folder, name, ".."))) mkdirSync(join(folder, name, ".."), { recursive: true });
    writeFileSync(join(folder, name), text);
  }
}

/** Measures in a throwaway repository that holds these files. */
async function* inWorld(
  files: Record<string, string>,
  measure: (world: World) => AsyncGenerator<Row>,
): AsyncGenerator<Row> {
  const root = realpathSync(mkdtempSync(join(tmpdir(), "ambit-bench-")));
  const project = join(root, "home/project");
  const env = { PATH: process.env.PATH, HOME: join(root, "home"), AMBIT_HOME: join(root, "state"), CI: "1" };
  const world = { root, project, env };
  try {
    writeAll(project, {
      "ambit.yaml": `version: 1\nextends: [coding]\nallow:\n  read: [${MODULES}]\n`,
      ".gitignore": "node_modules\ndist\n.env\n",
      ".env": "TOKEN=1\n",
      ...files,
    });
    const commit =
      "git init -q && git add -A && git -c user.name=b -c user.email=b@example.com -c gc.auto=0 commit -qm b && sync";
    await run(world, "sh", ["-c", commit]);
    await run(world, process.execPath, [AMBIT, "trust", "--yes"]);
    yield* measure(world);
  } finally {
    await run(world, process.execPath, [AMBIT, "stop"]);
    rmSync(root, { recursive: true, force: true });
  }
}

/** Serves the files of each package that this repository has installed, under a name of its own and with no dependencies. */
async function startRegistry(): Promise<{ url: string; names: string[]; close(): void }> {
  const folders = readdirSync(MODULES)
    .filter((name) => !name.startsWith("."))
    .flatMap((name) =>
      name.startsWith("@") ? readdirSync(join(MODULES, name)).map((below) => `${name}/${below}`) : name,
    );
  const manifests = mkdtempSync(join(tmpdir(), "ambit-bench-"));
  const tarballs = new Map<string, Buffer>();
  const names = folders.map((folder, n) => {
    const name = `package-${n}`;
    writeAll(manifests, { "package/package.json": JSON.stringify({ name, version: "1.0.0" }) });
    const contents = [
      "-C",
      manifests,
      "package",
      "-C",
      join(MODULES, folder),
      "--transform=s,^\\.,package/files,",
      ".",
    ];
    tarballs.set(
      `/${name}.tgz`,
      execFileSync("tar", ["-cI", "gzip -1", "--hard-dereference", ...contents], { maxBuffer: 1 << 30 }),
    );
    return name;
  });
  rmSync(manifests, { recursive: true });
  const server = createServer(({ url = "", headers }, response) => {
    const tarball = tarballs.get(`${url}.tgz`);
    if (!tarball) return void response.end(tarballs.get(url));
    // Without it npm would not find the tarball in its cache.
    const integrity = `sha512-${createHash("sha512").update(tarball).digest("base64")}`;
    const version = {
      name: url.slice(1),
      version: "1.0.0",
      dist: { tarball: `http://${headers.host}${url}.tgz`, integrity },
    };
    response.end(JSON.stringify({ name: version.name, versions: { "1.0.0": version } }));
  });
  await new Promise<void>((done) => server.listen(0, "127.0.0.1", done));
  return { url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/`, names, close: () => server.close() };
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
  const peerCommand = async (command = "true"): Promise<void> => {
    await run(world, "/bin/sh", ["-c", await SandboxManager.wrapWithSandbox(command)]);
    SandboxManager.cleanupAfterCommand();
  };
  const beside = "sandbox-runtime, library";
  const newGuard = async (): Promise<void> => {
    const guard = await createGuard({ cwd: project, env });
    await guard.spawn("true");
    await guard.close();
  };
  const withoutListings = (): Promise<void> => {
    for (const { path } of [TREE_LISTINGS, BANNED_FILES])
      rmSync(join(root, "state", path), { recursive: true, force: true });
    return newGuard();
  };
  const [first = 0, oneOff = 0, peerOneOff = 0] = await race(
    [
      withoutListings,
      newGuard,
      () =>
        SandboxManager.initialize(settings)
          .then(() => peerCommand())
          .then(SandboxManager.reset),
    ],
    { rounds: 9 },
  );
  yield { work: `a new guard for one "true", ${size}`, beside, ours: oneOff, theirs: peerOneOff, target: 1 };
  yield { work: `the same in a project never walked, ${size}`, beside, ours: first, theirs: peerOneOff, target: 1 };

  const guard = await createGuard({ cwd: project, env });
  await SandboxManager.initialize(settings);
  writeAll(project, { "hello.sh": "echo hello\n" });
  const script = async (): Promise<void> => {
    const { stdout, stderr } = await guard.shell("sh hello.sh");
    if (stdout !== "hello\n") throw new Error(stderr);
  };
  const paces = { "": { rounds: 30, warmUp: 8, pause: THINKING_MS }, ", back to back": { rounds: 5, batch: 10 } };
  for (const [pace, turns] of Object.entries(paces)) {
    const [library = 0, peer = 0] = await race([script, () => peerCommand("sh hello.sh")], turns);
    yield { work: `guard.shell of a script${pace}, ${size}`, beside, ours: library, theirs: peer, target: 2 };
  }
  await Promise.all([guard.close(), SandboxManager.reset()]);
  process.chdir(REPOSITORY);
}

/** Times the commands confined and unconfined, in turns. The first round fills the caches, and does not count. */
async function besideUnconfined(
  world: World,
  work: string,
  texts: readonly string[],
  goal: number,
  reset = (): void => {},
): Promise<Row> {
  const confined = (text: string): Promise<void> => run(world, process.execPath, [AMBIT, "run", "--shell", text]);
  const unconfined = (text: string): Promise<void> => run(world, "bash", ["--norc", "-c", text]);
  const [start = 0] = await race([() => confined("true")], { rounds: 9 });
  const times: [number[], number[]] = [[], []];
  for (let round = 0; round <= ROUNDS; round++) {
    for (const [side, runText] of [confined, unconfined].entries()) {
      reset();
      const began = performance.now();
      for (const text of texts) await runText(text);
      if (round > 0) times[side]?.push((performance.now() - began) * 1000);
    }
  }
  const [ours, theirs] = [median(times[0]) - start * texts.length, median(times[1])];
  const note = `${(ours / theirs).toFixed(2)} times as long, less ${(start / 1000).toFixed(0)} ms of start-up a call`;
  return { work: `${work}, confined`, beside: "unconfined", ours, theirs, target: 1 / goal, note };
}

async function* starts(): AsyncGenerator<Row> {
  for (const files of SIZES)
    yield* inWorld(sources(files), (world) => startUp(world, `${files.toLocaleString("en")} files`));
}

function status(): AsyncGenerator<Row> {
  const files = SIZES.at(-1) ?? 0;
  return inWorld(sources(files), async function* (world) {
    yield besideUnconfined(world, `git status, ${files.toLocaleString("en")} files`, ["git status"], 1.25);
  });
}

function build(): AsyncGenerator<Row> {
  return inWorld({ "package.json": readFileSync(join(REPOSITORY, "package.json"), "utf8") }, async function* (world) {
    for (const name of ["src", "scripts", "presets", "bin", "tsconfig.json", "package-lock.json"])
      cpSync(join(REPOSITORY, name), join(world.project, name), { recursive: true });
    symlinkSync(MODULES, join(world.project, "node_modules"));
    const clear = (): void => rmSync(join(world.project, "dist"), { recursive: true, force: true });
    yield besideUnconfined(world, "building Ambit", ["npm run -s prepare"], 1.15, clear);
  });
}

async function* install(): AsyncGenerator<Row> {
  const { url, names, close } = await startRegistry();
  const files = {
    "package.json": JSON.stringify({ dependencies: Object.fromEntries(names.map((name) => [name, "1.0.0"])) }),
    "../.npmrc": `registry=${url}\naudit=false\nfund=false\n`,
  };
  try {
    yield* inWorld(files, async function* (world) {
      await run(world, "npm", ["install", "--package-lock-only"]);
      const clear = (): void => rmSync(join(world.project, "node_modules"), { recursive: true, force: true });
      yield besideUnconfined(
        world,
        `npm ci, ${names.length} cached packages`,
        ["npm ci --prefer-offline"],
        1.35,
        clear,
      );
    });
  } finally {
    close();
  }
}

function unpack(): AsyncGenerator<Row> {
  return inWorld({}, async function* (world) {
    writeAll(world.root, sources(UNPACKED));
    await run(world, "tar", ["-cf", "sources.tar", "-C", world.root, "src"]);
    const work = `unpacking, then deleting ${UNPACKED.toLocaleString("en")} files`;
    yield besideUnconfined(world, work, ["tar -xf sources.tar", "rm -r src"], 3);
  });
}

/** The microseconds until a server says that it listens. */
async function serverStart({ project, env }: World): Promise<number> {
  const began = performance.now();
  const child = spawn(process.execPath, [AMBIT, "run", "--background", "--", "node", "server.js"], {
    cwd: project,
    env,
    stdio: ["pipe", "pipe", "inherit"],
  });
  const closed = once(child, "close");
  const [said] = await Promise.race([once(child.stdout, "data"), closed]);
  const time = (performance.now() - began) * 1000;
  if (String(said) !== "listening\n") throw new Error(`The server did not start: status ${said}`);
  child.stdin.end();
  await closed;
  return time;
}

function server(): AsyncGenerator<Row> {
  const script = `require("http").createServer().listen(0, "127.0.0.1", () => console.log("listening"));
process.stdin.on("end", () => process.exit()).resume();`;
  return inWorld({ ...sources(100), "server.js": script }, (small) =>
    inWorld({ ...sources(200_000), "server.js": script }, async function* (large) {
      writeAll(large.project, { "data/film.mp4": "" });
      truncateSync(join(large.project, "data/film.mp4"), 5 * 2 ** 30);
      for (const when of ["first", "next"]) {
        const times: [number[], number[]] = [[], []];
        for (let round = 0; round < ROUNDS; round++) {
          for (const [side, world] of [large, small].entries()) {
            if (when === "first") await run(world, process.execPath, [AMBIT, "stop"]);
            times[side]?.push(await serverStart(world));
          }
        }
        const work = `a server's ${when} start, 200,000 files and 5 GB`;
        yield { work, beside: "100 files", ours: median(times[0]), theirs: median(times[1]), target: 1 / 2 };
      }
    }),
  );
}

const WORK: Record<string, () => AsyncGenerator<Row>> = { starts, status, build, install, unpack, server };

/**
 * Needs bubblewrap, and for the peer socat and ripgrep. `CONFINED_WORK` chooses among the names in `WORK`, and
 * `CONFINED_FILES` the sizes of the projects for `starts` and `status`.
 */
export default async function* measure(): AsyncGenerator<Row> {
  for (const name of process.env.CONFINED_WORK?.split(",") ?? Object.keys(WORK)) {
    const rows = WORK[name];
    if (!rows) throw new Error(`CONFINED_WORK takes ${Object.keys(WORK).join(", ")}, and not "${name}".`);
    yield* rows();
  }
}
