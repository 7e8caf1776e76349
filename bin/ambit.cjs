#!/usr/bin/env node
// Runs a bundle from V8's code cache, which saves most of what a call costs above Node's own start.
"use strict";
const fs = require("node:fs");
const { dirname, isAbsolute } = require("node:path");
const { Script } = require("node:vm");

const { env, argv } = process;
const bundle = `${dirname(__dirname)}/dist/${argv[2] === "hook" ? "hook" : "cli"}.cjs`;

/** A cache is code, so it lies in the state folder, which no agent can write. One for each command and Node. */
function cacheFile() {
  const state = env.AMBIT_HOME || `${env.XDG_STATE_HOME || `${env.HOME}/.local/state`}/ambit`;
  return isAbsolute(state) && /^[a-z]+$/.test(argv[2] ?? "")
    ? `${state}/cache/code-${argv[2]}-${process.version}`
    : undefined;
}

/** V8 checks only the length of the source, so the cache also names the very file that it is for. */
function stampOf({ dev, ino, size, ctimeMs }) {
  return Buffer.from(`${process.arch} ${dev} ${ino} ${size} ${ctimeMs} ${bundle}\n`);
}

/** V8 would run damaged code as it is. Comparing two copies finds damage sooner than Node can load a hash. */
function readCache(file, stamp) {
  try {
    const { uid, mode } = fs.statSync(file);
    if (uid !== process.getuid() || mode & 0o022) return undefined;
    const stored = fs.readFileSync(file);
    const half = (stored.length - stamp.length) >> 1;
    const code = stored.subarray(0, half);
    const isWhole = stamp.equals(stored.subarray(2 * half)) && code.equals(stored.subarray(half, 2 * half));
    return isWhole ? code : undefined;
  } catch {
    return undefined;
  }
}

function writeCache(file, stamp, code) {
  const draft = `${file}.${process.pid}.tmp`;
  try {
    // Only beside state that is there already: asking for help or a decision leaves nothing behind.
    if (!fs.existsSync(dirname(file))) fs.mkdirSync(dirname(file), { mode: 0o700 });
    fs.writeFileSync(draft, Buffer.concat([code, code, stamp]), { mode: 0o600, flag: "wx" });
    fs.renameSync(draft, file);
  } catch {
    // Without a cache the next start is only slower.
    if (fs.existsSync(draft)) fs.unlinkSync(draft);
  }
}

// Hosts let a call pass when its hook fails, unless the status is 2.
if (argv[2] === "hook") {
  process.on("exit", (status) => {
    if (status !== 0) process.exitCode = 2;
  });
}

/** Read straight into its wrapper: joining strings would copy the whole source once more. */
function readWrapped(descriptor, size) {
  const [start, end] = ["(function(exports,require,module,__filename,__dirname){", "\n})"];
  const bytes = Buffer.allocUnsafeSlow(start.length + size + end.length);
  bytes.write(start);
  bytes.write(end, start.length + fs.readSync(descriptor, bytes, start.length, size));
  return bytes.toString();
}

const descriptor = fs.openSync(bundle);
const stats = fs.fstatSync(descriptor);
const stamp = stampOf(stats);
const source = readWrapped(descriptor, stats.size);
fs.closeSync(descriptor);

const file = cacheFile();
const cachedData = file && readCache(file, stamp);
const script = new Script(source, { filename: bundle, cachedData });
// At exit, the cache holds every function that this run needed.
if (file && (!cachedData || script.cachedDataRejected)) {
  process.once("exit", () => writeCache(file, stamp, script.createCachedData()));
}
script.runInThisContext()(exports, require, module, bundle, dirname(bundle));
