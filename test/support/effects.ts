import { posix } from "node:path";
import { realSurroundings } from "../../src/core/decide/surroundings.ts";
import { analyseShell } from "../../src/core/shell/analyse.ts";
import { makeWorld } from "./world.ts";

/** The project that program examples assume: a repository in which `b` has an uncommitted change. */
export function exampleWorld() {
  const files = {
    a: "a\n",
    b: "b\n",
    "dir/x.ts": "x\n",
    "dir/y.log": "y\n",
    ".env": "KEY=1\n",
    ".gitignore": ".env\n",
  };
  const world = makeWorld({ files, git: true });
  world.write("b", "changed\n");
  return world;
}

export function effectsIn(world, command, options = {}) {
  return analyseShell(command, realSurroundings({ cwd: world.project, env: world.env, ...options }));
}

/** All effects but the starts of programs, as one line. `unknown!` is one that asks even with a sandbox. */
export function summaryIn(world, command, options = {}) {
  const short = (path) =>
    path.startsWith("/")
      ? posix.resolve(path).replace(`${world.project}/`, "").replace(world.project, ".").replace(world.home, "~")
      : path;
  const line = (effect) => {
    if (effect.op === "unknown") return effect.alwaysAsk ? "unknown!" : "unknown";
    if (effect.from) return `${effect.op} ${short(effect.from)} ${short(effect.target)}`;
    const op = { name: "name", tree: `${effect.op}-tree` }[effect.reach] ?? effect.op;
    return `${op} ${short(effect.target)}`;
  };
  return effectsIn(world, command, options)
    .filter(({ op }) => op !== "spawn")
    .map(line)
    .join("; ");
}
