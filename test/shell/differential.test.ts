// Real bash against the analyser. AMBIT_DIFFERENTIAL_COUNT and AMBIT_DIFFERENTIAL_SEED choose a longer or another run.
import { execFileSync, spawnSync } from "node:child_process";
import { rmSync, symlinkSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { afterAll, expect, it } from "vitest";
import { isWithin, startingFrom } from "../../src/core/model/paths.ts";
import { locate } from "../../src/core/os/resolve.ts";
import { walkAsProgram } from "../../src/core/os/walk.ts";
import { effectsIn } from "../support/effects.ts";
import { describeWith, hasProgram } from "../support/needs.ts";
import { makeWorld } from "../support/world.ts";
import { commandMaker } from "./commands.ts";

const COUNT = Number(process.env.AMBIT_DIFFERENTIAL_COUNT ?? 300);
const SEED = Number(process.env.AMBIT_DIFFERENTIAL_SEED ?? 1);
const SYSTEM = ["/usr", "/bin", "/lib", "/lib64", "/etc/alternatives", process.execPath].flatMap((path) => [
  "--ro-bind-try",
  path,
  path,
]);
const CONFINED = [
  "--unshare-all",
  "--die-with-parent",
  "--new-session",
  "--cap-drop",
  "ALL",
  ...SYSTEM,
  "--dev",
  "/dev",
  "--proc",
  "/proc",
];

const COMMITTED = ["a", "b", "two words", "dir/x.ts", "dir/sub/z.ts", ".gitignore"];
const UNCOMMITTED = ["b", "dir/x.ts", "draft"];

function decoyWorld() {
  const names = [...COMMITTED, ".env", "dir/y.log", "~/out/s", "~/out/x.ts"];
  const files = Object.fromEntries(names.map((name) => [name, `decoy <${name}>\n`]));
  const world = makeWorld({ files: { ...files, ".gitignore": ".env\n*.log\nto-*\n" }, git: true });
  for (const name of UNCOMMITTED) world.write(name, `decoy <${name}, uncommitted>\n`);
  symlinkSync("../out", world.path("to-out"));
  symlinkSync(".env", world.path("to-file"));
  // Each entry is laid out again for each command, so the repository is made as small as it can be.
  world.git("gc", "--quiet");
  for (const name of ["hooks", "logs", "branches", "info", "objects/info", "description", "COMMIT_EDITMSG"])
    rmSync(world.path(`.git/${name}`), { recursive: true, force: true });
  return world;
}

/** The world is mounted read-only as a template, and bash works on a copy in memory at the same path. */
function observe({ root, project, home }, commands) {
  const mounts = [
    "--ro-bind",
    root,
    "/template",
    "--ro-bind",
    join(import.meta.dirname, "observer.mjs"),
    "/observer.mjs",
    "--size",
    "33554432",
    "--tmpfs",
    root,
    "--remount-ro",
    "/",
  ];
  const env = { PATH: "/usr/bin:/bin", HOME: home, LANG: "C.UTF-8" };
  const input = JSON.stringify({ template: "/template", root, project, env, commands });
  const output = execFileSync("bwrap", [...CONFINED, ...mounts, process.execPath, "/observer.mjs"], {
    input,
    maxBuffer: 1 << 30,
  });
  return JSON.parse(output.toString());
}

/** Each effect as the real paths that it covers, with and without the links that the command itself makes. */
function claimsOf(effects, followsNewLinks) {
  const [earliest, latest] = [new Map(), new Map()];
  const places = (path) =>
    (followsNewLinks ? [undefined, earliest, latest] : [undefined]).flatMap((links) =>
      [true, false].flatMap((onLink) => {
        try {
          return locate(path, { onLink, plannedLink: links && ((each) => links.get(each)) }).path;
        } catch {
          return [];
        }
      }),
    );
  // What is moved or copied may be, or hold, a link: its new name then leads where the old one did.
  for (const { from, target } of effects.filter((effect) => effect.from && followsNewLinks)) {
    for (const at of places(target)) {
      latest.set(at, from);
      if (!earliest.has(at)) earliest.set(at, from);
    }
  }
  const claim = (op, path, tree, walk) => [...new Set(places(path))].map((at) => ({ op, at, tree, walk }));
  return effects.flatMap(({ op, from, target, reach, walk }) => {
    if (op === "symlink") return [...claim("write", target), ...claim("read", startingFrom(dirname(target), from))];
    if (from) {
      const onSource = { copy: ["read"], move: ["read", "delete"], link: ["read", "write"] }[op];
      return [...claim("write", target, true), ...onSource.flatMap((each) => claim(each, from, true, walk))];
    }
    return op === "spawn" || reach === "name" ? [] : claim(op, target, reach === "tree", walk);
  });
}

function covers({ at, tree, walk }, path) {
  if (at === path || (tree && !walk && isWithin(path, at))) return true;
  const template = /\*|XXX/.test(at) && at.replace(/[^\w/*]/g, "\\$&").replace(/\*|X{3,}/g, "[^/]*");
  if (template && new RegExp(`^${template}${tree ? "(/|$)" : "$"}`).test(path)) return true;
  if (!tree || !walk || !(walk.followLinks || isWithin(path, at))) return false;
  const reached = [];
  walkAsProgram(at, walk, (entry) => void reached.push(entry.path));
  return reached.includes(path) || (isWithin(path, at) && !locate(path).stats);
}

/** What git's effect on the work tree as a whole stands for: its records, folders, and content that it holds. */
function isGitsOwn(world, { op, path, keptByGit }) {
  if (!isWithin(path, world.project)) return false;
  const isTracked = COMMITTED.some((name) => world.path(name) === path);
  const isFolder = locate(path).stats?.isDirectory();
  if (op === "print") return isTracked;
  if (op === "read") return basename(path) !== ".env";
  return (
    path.includes("/.git/") ||
    keptByGit ||
    isFolder ||
    (isTracked && !UNCOMMITTED.some((name) => world.path(name) === path))
  );
}

/** Following new links is slow, so it is done only for what is left without it. */
function unpredicted(world, effects, events) {
  const left = unclaimed(world, effects, events, false);
  return left.length === 0 ? left : unclaimed(world, effects, left, true);
}

function unclaimed(world, effects, events, followsNewLinks) {
  const distinct = new Map(effects.map((effect) => [JSON.stringify({ ...effect, by: 0, source: 0 }), effect]));
  const claims = claimsOf([...distinct.values()], followsNewLinks);
  const has = (ops, path) => claims.some((claim) => ops.includes(claim.op) && covers(claim, path));
  const runs = (program) => effects.some(({ argv }) => argv?.[0] === program);
  const setsTimes = runs("touch") || effects.some(({ argv }) => argv?.[0] === "cp" && argv.includes("-a"));
  // What the command itself wrote is not the content whose hash is looked for.
  const isStashed = effects.some(({ argv }) => argv?.[1] === "stash");
  return events.filter(({ op, path, keptByGit }) => {
    if (runs("git") && isGitsOwn(world, { op, path, keptByGit: keptByGit || (isStashed && has(["write"], path)) }))
      return false;
    // Programs read their own settings, and `touch` and `cp -a` set the time by which a read is noticed.
    if (op === "read" && (/\/(\.gitignore|\.gitconfig)$/.test(path) || (setsTimes && has(["write"], path))))
      return false;
    if (op === "read" || op === "print") return !has(["read"], path);
    // A write may replace what was there, and makes the folders above it.
    const isAbove = claims.some((claim) => claim.op === "write" && isWithin(claim.at, path) && !locate(path).stats);
    const isReplaced = effects.some(({ from }) => from) && has(["write"], path);
    return op === "write" ? !has(["write", "delete"], path) && !isAbove : !has(["delete"], path) && !isReplaced;
  });
}

const canConfine = spawnSync("bwrap", [...CONFINED, "true"]).status === 0;

describeWith("bubblewrap", canConfine, "the analyser beside real bash", () => {
  const world = decoyWorld();
  afterAll(world.remove);

  it("notices a read, a write and a delete that were not predicted", () => {
    const [events] = observe(world, ["wc .env; echo > a; rm to-out/s"]);
    const missed = unpredicted(world, effectsIn(world, "wc a; echo > b; rm draft"), events);
    expect(missed.map(({ op, path }) => `${op} ${basename(path)}`).sort()).toEqual([
      "delete s",
      "read .env",
      "write a",
    ]);
  });

  it(`predicts all that ${COUNT} generated commands do`, { timeout: 60_000 + COUNT * 200 }, () => {
    const commands = Array.from({ length: COUNT }, commandMaker(SEED, hasProgram));
    const runs = observe(world, commands).map((events, index) => ({
      command: commands[index],
      events,
      effects: effectsIn(world, commands[index]),
    }));
    const judged = runs.filter(
      ({ effects, events }) => events.length > 0 && !effects.some(({ op }) => op === "unknown"),
    );
    const misses = judged
      .map(({ command, effects, events }) => ({
        command,
        missed: unpredicted(world, effects, events).map(({ op, path }) => `${op} ${path.replace(world.home, "~")}`),
      }))
      .filter(({ missed }) => missed.length > 0);

    expect(
      misses
        .sort((a, b) => a.command.length - b.command.length)
        .map(({ command, missed }) => `${JSON.stringify(command)} => ${missed.slice(0, 3)}`),
    ).toEqual([]);
    if (process.env.AMBIT_DIFFERENTIAL_COUNT) console.log(`${judged.length} commands acted and were read in full`);
    // Calling everything unknown would pass as well, so most commands must both act and be read in full.
    expect(judged.length).toBeGreaterThan(COUNT / 2);
  });
});
