#!/usr/bin/env node
// Runs a bundle from V8's code cache, which saves most of what a call costs above Node's own start.
"use strict";
const fs = require("node:fs");
const { Script } = require("node:vm");

if (process.versions.bun || process.versions.deno) {
  fs.writeSync(2, `Ambit cannot enforce its bounds on ${process.versions.bun ? "Bun" : "Deno"}. Run it with Node.\n`);
  // To a host, only this status refuses the call.
  process.exit(2);
}

/** A cache holds only the functions that have run, so each of its first uses adds to it. */
const REWRITES = 7;

/** The resident or the supervisor, if its script loaded this one. Each says when to write its cache, and does so once. */
const program = require.main?.exports.program;

// In the sandbox of `ambit launch`, a client passes the call to Ambit outside.
const LAUNCH_CLIENT = "/run/ambit/launch/client.cjs";
const isLaunched = !program && fs.existsSync(LAUNCH_CLIENT);

const { env } = process;
const command = program ?? process.argv[2] ?? "";
const folder = `${__dirname.slice(0, -"/bin".length)}/dist`;
const bundle = isLaunched
  ? LAUNCH_CLIENT
  : `${folder}/${program || command === "hook" || command === "run" ? command : "cli"}.cjs`;

/** A cache is code, so it lies in the state folder, which no agent can write. One for each command and Node. */
function cacheFile() {
  const state = env.AMBIT_HOME || `${env.XDG_STATE_HOME || `${env.HOME}/.local/state`}/ambit`;
  const canHaveOne = !isLaunched && state.startsWith("/") && /^[a-z]+$/.test(command);
  return canHaveOne ? `${state}/cache/code-${command}-${process.version}` : undefined;
}

/** V8 checks only the length of the source, so the cache also names the very file that it is for. */
function stampOf({ dev, ino, size, ctimeMs }) {
  return Buffer.from(`${process.arch} ${dev} ${ino} ${size} ${ctimeMs} ${bundle}\n`);
}

/** Takes the source and then the cache: touching fresh memory costs more than reading a file does. */
const scratch = Buffer.allocUnsafeSlow(16 << 20);

/** Whether a file has these bytes at a position. */
function holdsAt(descriptor, position, bytes) {
  const piece = Buffer.allocUnsafeSlow(1 << 15);
  for (let done = 0; done < bytes.length; done += piece.length) {
    const length = fs.readSync(descriptor, piece, 0, Math.min(piece.length, bytes.length - done), position + done);
    if (piece.compare(bytes, done, Math.min(done + piece.length, bytes.length), 0, length) !== 0) return false;
  }
  return true;
}

/**
 * The file holds the code twice, the stamp, and a byte that counts its rewrites. V8 would run damaged code as it is,
 * and comparing two copies finds damage sooner than a hash does.
 */
function readCache(file, stamp) {
  let descriptor;
  try {
    descriptor = fs.openSync(file);
    const { uid, mode, size } = fs.fstatSync(descriptor);
    if (uid !== process.getuid() || mode & 0o022) return undefined;
    const half = (size - stamp.length - 1) >> 1;
    const rest = scratch.subarray(0, fs.readSync(descriptor, scratch, 0, size - half, half));
    const code = rest.subarray(0, half);
    const isWhole = stamp.equals(rest.subarray(half, -1)) && holdsAt(descriptor, 0, code);
    return isWhole ? { code, rewrites: rest.at(-1) } : undefined;
  } catch {
    return undefined;
  } finally {
    if (descriptor !== undefined) fs.closeSync(descriptor);
  }
}

function writeCache(file, stamp, code, rewrites) {
  const draft = `${file}.${process.pid}.tmp`;
  const cacheFolder = file.slice(0, file.lastIndexOf("/"));
  try {
    // Only beside state that is there already: asking for help or a decision leaves nothing behind.
    if (!fs.existsSync(cacheFolder)) fs.mkdirSync(cacheFolder, { mode: 0o700 });
    fs.writeFileSync(draft, Buffer.concat([code, code, stamp, Buffer.of(rewrites)]), { mode: 0o600, flag: "wx" });
    fs.renameSync(draft, file);
  } catch {
    // Without a cache the next start is only slower.
    if (fs.existsSync(draft)) fs.unlinkSync(draft);
  }
}

/** Read straight into its wrapper: joining strings would copy the whole source once more. */
function readBundle() {
  const [start, end] = ["(function(exports,require,module,__filename,__dirname){", "\n})"];
  const descriptor = fs.openSync(bundle);
  const stats = fs.fstatSync(descriptor);
  const bytes = scratch.subarray(0, start.length + stats.size + end.length);
  bytes.write(start);
  bytes.write(end, start.length + fs.readSync(descriptor, bytes, start.length, stats.size));
  fs.closeSync(descriptor);
  return { source: bytes.toString(), stamp: stampOf(stats) };
}

/** A bundle asks for `node:fs` once for each file in it. */
const loaded = new Map();
function requireOnce(name) {
  if (!loaded.has(name)) loaded.set(name, require(name));
  return loaded.get(name);
}

// Hosts let a call pass when its hook fails, unless it says something and its status is 2.
if (command === "hook") {
  process.exitCode = 2;
  process.on("exit", (status) => {
    if (status === 0) return;
    process.exitCode = 2;
    fs.writeSync(2, "Ambit gave no answer, so the call is refused. Run: ambit doctor\n");
  });
}

const { source, stamp } = readBundle();
const file = cacheFile();
const cache = file && readCache(file, stamp);
const script = new Script(source, { filename: bundle, cachedData: cache?.code });
const rewrites = cache && !script.cachedDataRejected ? cache.rewrites : -1;
if (file && rewrites < (program ? 0 : REWRITES)) {
  process.once(program ? "compiled" : "exit", () => {
    // A hook seldom parses a policy, and every later call would load the code that does.
    if (command !== "hook" || !loaded.has("yaml")) writeCache(file, stamp, script.createCachedData(), rewrites + 1);
  });
}
script.runInThisContext()(exports, requireOnce, module, bundle, folder);
