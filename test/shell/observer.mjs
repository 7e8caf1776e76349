// Runs inside bubblewrap. For each command it lays out a fresh copy of the world, runs bash, and reports what happened.
import { spawnSync } from "node:child_process";
import { createHash } from "node:crypto";
import * as fs from "node:fs";
import { join } from "node:path";

const { template, root, project, env, commands } = JSON.parse(fs.readFileSync(0, "utf8"));

function snapshot(folder, found = new Map(), below = "") {
  for (const name of fs.readdirSync(folder + below)) {
    const path = `${below}/${name}`;
    const stats = fs.lstatSync(folder + path);
    const isOpen = (stats.mode & 0o700) >= (stats.isDirectory() ? 0o700 : 0o400);
    if (!isOpen && folder === root) fs.chmodSync(folder + path, 0o700);
    const content = stats.isFile()
      ? fs.readFileSync(folder + path)
      : stats.isSymbolicLink()
        ? fs.readlinkSync(folder + path)
        : undefined;
    found.set(path, { stats, content });
    if (stats.isDirectory()) snapshot(folder, found, path);
  }
  return found;
}

const pristine = snapshot(template);

function layOut() {
  for (const name of fs.readdirSync(root)) fs.rmSync(join(root, name), { recursive: true });
  for (const [path, { stats, content }] of pristine) {
    if (stats.isDirectory()) fs.mkdirSync(root + path);
    else if (stats.isSymbolicLink()) fs.symlinkSync(content, root + path);
    else {
      fs.writeFileSync(root + path, content);
      // A file's access time moves when it is read, since it starts out older than its content.
      fs.utimesSync(root + path, 0, 1000);
    }
  }
  return new Map([...pristine.keys()].map((path) => [path, fs.lstatSync(root + path)]));
}

function isInGit(content, after) {
  const hash = createHash("sha1").update(`blob ${content.length}\0`).update(content).digest("hex");
  return after.has(`${project.slice(root.length)}/.git/objects/${hash.slice(0, 2)}/${hash.slice(2)}`);
}

/** `timeout` leads a process group. What outlives bash, as `<(…)` can, must not touch the next world. */
function endGroup(pid) {
  try {
    process.kill(-pid, "SIGKILL");
  } catch (error) {
    if (error.code !== "ESRCH") throw error;
  }
}

function observe(command) {
  const before = layOut();
  const limited = ["-s", "KILL", "1", "bash", "--norc", "-c", command];
  const { stdout, pid } = spawnSync("timeout", limited, { cwd: project, env, stdio: ["ignore", "pipe", "ignore"] });
  endGroup(pid);
  fs.chmodSync(root, 0o700);
  const after = snapshot(root);
  const events = [];
  for (const path of new Set([...before.keys(), ...after.keys()])) {
    const [old, now, content] = [before.get(path), after.get(path), pristine.get(path)?.content];
    const note = (op) =>
      events.push({ op, path: root + path, keptByGit: content !== undefined && isInGit(content, after) });
    if (!now) note("delete");
    else if (!old || old.mode !== now.stats.mode || `${content}` !== `${now.content}`) note("write");
    if (!old?.isFile()) continue;
    if (content.includes("decoy") && stdout.includes(content.toString().trim())) note("print");
    else if (now?.stats.ino === old.ino && now.stats.atimeMs > 0 && now.stats.mtimeMs === old.mtimeMs) note("read");
  }
  return events;
}

fs.writeFileSync(1, JSON.stringify(commands.map(observe)));
