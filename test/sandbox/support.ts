import { execFile, execFileSync } from "node:child_process";
import { cpSync, existsSync, mkdtempSync, readFileSync, realpathSync, rmSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { sandboxLevel } from "../../src/sandbox/level.ts";
import { describeWith } from "../support/needs.ts";
import { REPOSITORY } from "../support/world.ts";

export const CODING = { version: 1, extends: ["coding"] };
const NOBODY = 65534;
const INSTALLED = [
  "bin",
  "dist",
  "presets",
  "package.json",
  ...new Set(
    ["yaml", "fs-native-extensions", "koffi", `@koromix/koffi-linux-${process.arch}`].flatMap(withDependencies),
  ),
];

function withDependencies(name) {
  const folder = `node_modules/${name}`;
  if (!existsSync(join(REPOSITORY, folder))) return [];
  const { dependencies = {} } = JSON.parse(readFileSync(join(REPOSITORY, folder, "package.json"), "utf8"));
  return [folder, ...Object.keys(dependencies).flatMap(withDependencies)];
}

export function describeStaged(title, suite) {
  describeWith("bubblewrap 0.11 or later", sandboxLevel(process.env) === "staged", title, suite);
}

/** The user who runs the tests and, if that is root, an ordinary one too. */
export const USERS = [
  { name: process.getuid() === 0 ? "root" : "an ordinary user", uid: undefined },
  ...(process.getuid() === 0 ? [{ name: "an ordinary user", uid: NOBODY }] : []),
];

/** Runs programs in a world as one of `USERS`. Another user gets the world, and a copy of Ambit that it can read. */
export function actorIn(world, { uid } = USERS[0], env = {}) {
  let install = REPOSITORY;
  let node = process.execPath;
  if (uid) {
    install = realpathSync(mkdtempSync(join(tmpdir(), "ambit-install-")));
    for (const name of INSTALLED)
      cpSync(join(REPOSITORY, name), join(install, name), { recursive: true, dereference: true });
    if (!node.startsWith("/usr/")) {
      node = join(install, "bin/node");
      cpSync(process.execPath, node);
    }
    execFileSync("chown", ["-R", `${uid}:${uid}`, world.root, install]);
  }
  const path = uid ? `${install}/bin:/usr/local/bin:/usr/bin:/bin` : world.env.PATH;
  const exec = (file, args, cwd = world.project) =>
    new Promise((done) => {
      const options = { cwd, uid, gid: uid, env: { ...world.env, PATH: path, ...env } };
      const child = execFile(file, args, options, (_error, stdout, stderr) =>
        done({ status: child.exitCode, stdout, stderr }),
      );
      child.stdin.end();
    });
  const ambit = (args, cwd) => exec(node, [join(install, "bin/ambit.cjs"), ...args], cwd);
  return {
    ambit,
    confined: (text, project = world.project) =>
      ambit(["run", "--policy", join(project, "ambit.yaml"), "--shell", text], project),
    unconfined: (text, project) => exec("bash", ["--norc", "-c", text], project),
    async leave() {
      await ambit(["stop"], world.root);
      if (uid) rmSync(install, { recursive: true });
    },
  };
}

/** An HTTP server on the loopback, or at a socket's path, that notes each connection and request. */
export async function listener(
  at = { port: 0, host: "127.0.0.1" },
  answer = (_request, response) => response.end("reached"),
) {
  const seen = { connections: 0, requests: [] };
  const server = createServer((request, response) => {
    seen.requests.push(request);
    answer(request, response);
  }).on("connection", () => seen.connections++);
  await new Promise((done) => server.listen(at, done));
  const close = () => void server.close().closeAllConnections();
  return { seen, server, port: server.address().port, close };
}

export async function testListener(...args) {
  const made = await listener(...args);
  onTestFinished(made.close);
  return made;
}

export async function freePort() {
  const { port, close } = await listener();
  close();
  return port;
}

/** Whether a process with this word among its arguments runs on the machine. */
export function isRunning(word) {
  return execFileSync("ps", ["-eo", "args"], { encoding: "utf8" }).includes(word);
}

/** A number of seconds to sleep that is long, and names one test's process. */
export function uniqueSleep() {
  return `sleep 300.${String(Math.random()).slice(2, 11)}`;
}
