import { execFile, execFileSync } from "node:child_process";
import { cpSync, existsSync, mkdtempSync, readFileSync, realpathSync, renameSync, rmSync } from "node:fs";
import { createServer } from "node:http";
import { dirname, join } from "node:path";
import { beforeAll, describe, expect, onTestFinished } from "vitest";
import { unlessThrown } from "../../src/core/model/errors.ts";
import { sandboxLevel } from "../../src/core/sandbox/level.ts";
import { stopBackground } from "../../src/core/state/background.ts";
import { SANDBOX_LEVEL } from "../../src/core/state/layout.ts";
import { RUNS_ALL } from "../support/breadth.ts";
import { describeWith, needPrograms } from "../support/needs.ts";
import { REPOSITORY } from "../support/world.ts";

export const CODING = { version: 1, extends: ["coding"] };
export const IS_ROOT = process.getuid() === 0;
/** The ordinary user that root's tests become is also in this group. */
export const SECOND_GROUP = 100;
const NOBODY = 65534;
const WITHOUT_CAPABILITIES = ["setpriv", "--bounding-set=-all", "--inh-caps=-all"];
/** Large, and loaded by nothing that runs as another user. */
const LEFT_OUT = /^@(opentelemetry|modelcontextprotocol)\//;
const PACKAGES = [
  ...dependenciesOf(".").filter((name) => !LEFT_OUT.test(name)),
  `@koromix/koffi-linux-${process.arch}`,
];
const INSTALLED = ["bin", "dist", "presets", "package.json", ...new Set(PACKAGES.flatMap(withDependencies))];

function dependenciesOf(folder) {
  return Object.keys(JSON.parse(readFileSync(join(REPOSITORY, folder, "package.json"), "utf8")).dependencies ?? {});
}

function withDependencies(name) {
  const folder = `node_modules/${name}`;
  return existsSync(join(REPOSITORY, folder)) ? [folder, ...dependenciesOf(folder).flatMap(withDependencies)] : [];
}

export function describeSupervised(title, suite) {
  describeWith("bubblewrap and Linux 5.19", sandboxLevel(process.env) === "supervised", title, suite);
}

/** The user who runs the tests and, if that is root, an ordinary one too. */
export const USERS = [
  { name: IS_ROOT ? "root" : "an ordinary user", uid: undefined },
  ...(IS_ROOT ? [{ name: "an ordinary user", uid: NOBODY }] : []),
];

const OLD_BUBBLEWRAP = process.env.AMBIT_TEST_OLD_BWRAP;

/** For cases in which who runs them makes no difference. */
export const ONE_USER = USERS.slice(-1);

/** For slow cases in which the user seldom makes a difference. */
export const SAMPLED_USERS = RUNS_ALL ? USERS : ONE_USER;

/** Deals cases out among `USERS`. Each call of the result stands for a case, and says whether it is this user's. */
export function dealtTo(user) {
  let turn = USERS.findIndex(({ name }) => name === user.name);
  return () => turn++ % USERS.length === 0;
}

/** Each user and each bubblewrap once, for cases that do not test the mounts themselves. The sample has one of each. */
export const CROSSED_USERS =
  RUNS_ALL && OLD_BUBBLEWRAP
    ? [{ ...USERS[0], name: `${USERS[0].name} with an old bubblewrap`, bubblewrap: OLD_BUBBLEWRAP }, ...ONE_USER]
    : SAMPLED_USERS;

/** Makes a suite for each of `USERS`. `suite` gets a setup to pass to `actorIn`. */
export function describeEachUser(title, suite, users = USERS) {
  for (const user of users) describeSupervised(`${title} ${user.name}`, () => suite(user));
}

/** The same, once with each bubblewrap. */
export function describeEachSetup(title, suite) {
  describeEachUser(title, (user) => {
    describe("with the installed bubblewrap", () => suite(user));
    describeWith("AMBIT_TEST_OLD_BWRAP, which .ci/run sets", OLD_BUBBLEWRAP, "with an old bubblewrap", () => {
      beforeAll(() => expect(existsSync(OLD_BUBBLEWRAP), "AMBIT_TEST_OLD_BWRAP names a bwrap").toBe(true));
      suite({ ...user, bubblewrap: OLD_BUBBLEWRAP });
    });
  });
}

/** A copy of Ambit that another user can read. The first test of a run that needs it makes it. */
function installCopy(uid) {
  const install = join(realpathSync(process.env.AMBIT_TEST_CACHES), `install-${uid}`);
  if (existsSync(install)) return install;
  const draft = mkdtempSync(`${install}-`);
  execFileSync("cp", ["-RL", "--parents", ...INSTALLED, draft], { cwd: REPOSITORY });
  if (!process.execPath.startsWith("/usr/")) cpSync(process.execPath, join(draft, "bin/node"));
  execFileSync("chown", ["-R", `${uid}:${uid}`, draft]);
  // Another worker may have been quicker.
  unlessThrown(() => renameSync(draft, install));
  return install;
}

/**
 * Runs programs in a world as one of `USERS`. Another user gets the world, and a copy of Ambit that it can read.
 * `enter` is a command that each program is started through, such as `nsenter`.
 */
export function actorIn(world, { uid, bubblewrap, enter = [] } = USERS[0], env = {}) {
  const install = uid ? installCopy(uid) : REPOSITORY;
  const node = uid && !process.execPath.startsWith("/usr/") ? join(install, "bin/node") : process.execPath;
  if (uid) execFileSync("chown", ["-R", `${uid}:${uid}`, world.root]);
  const path = uid ? `${install}/bin:/usr/local/bin:/usr/bin:/bin` : world.env.PATH;
  const variables = { ...world.env, PATH: bubblewrap ? `${dirname(bubblewrap)}:${path}` : path, ...env };
  const become = uid ? ["setpriv", `--reuid=${uid}`, `--regid=${uid}`, `--groups=${SECOND_GROUP}`] : [];
  const command = [node, join(install, "bin/ambit.cjs")];
  const caches = world.cachesOf(variables.AMBIT_HOME, uid);

  /** Leaves standard input open. `output` is what the program has printed so far. */
  function start(words, cwd = world.project) {
    if (words[1] === command[1]) caches.lend(words[2]);
    const [file, ...args] = [...enter, ...become, "env", "-C", cwd, ...words];
    const running = { output: "" };
    running.ended = new Promise((done) => {
      running.child = execFile(file, args, { env: variables, maxBuffer: 1 << 28 }, (_error, stdout, stderr) =>
        done({ status: running.child.exitCode, stdout, stderr }),
      );
    });
    running.child.stdout.on("data", (text) => (running.output += text));
    running.child.stdin.on("error", () => {});
    running.finish = (input = "") => {
      running.child.stdin.end(input);
      return running.ended;
    };
    return running;
  }
  const exec = (words, cwd) => start(words, cwd).finish();
  const ambit = (args, cwd) => exec([...command, ...args], cwd);
  const bash = (text) => ["bash", "--norc", "-c", text];
  return {
    install,
    node,
    command,
    start,
    exec,
    ambit,
    confined: (text, project = world.project) =>
      ambit(["run", "--policy", join(project, "ambit.yaml"), "--shell", text], project),
    unconfined: (text, project) => exec(bash(text), project),
    /** Unconfined, but root has no capabilities, as in the sandbox. */
    powerless: (text) => exec([...(IS_ROOT && !uid ? WITHOUT_CAPABILITIES : []), ...bash(text)]),
    async leave() {
      // Through `enter`, the state folder may be one that this process does not see.
      await (enter.length > 0 ? ambit(["stop"], world.root) : stopBackground(variables.AMBIT_HOME));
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
  needPrograms("ps");
  return `sleep 300.${String(Math.random()).slice(2, 11)}`;
}

/** Runs the built command where the kernel gives it no listener, so that it finds the level `snapshot` by itself. */
export function unsupervisedIn(world) {
  needPrograms("python3");
  rmSync(join(world.state, SANDBOX_LEVEL.path), { force: true });
  const enter = ["python3", join(REPOSITORY, "test/sandbox/under-listener.py")];
  return actorIn(world, { enter });
}
