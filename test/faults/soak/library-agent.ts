// Holds one guard of the built package, and makes the calls that it is sent.
import { openSync } from "node:fs";
import { descriptorsOf } from "./enclosure.ts";

const isOfInterest = (name) =>
  /^(socket|mnt|net|pid|user):|inotify/.test(name) ||
  name.startsWith(process.env.AMBIT_HOME) ||
  name.startsWith(process.env.HOME);
const before = descriptorsOf("self");
const opening = import(process.argv[2]).then(({ createGuard }) => createGuard({ agent: "library" }));
const hoard = [];

const CALLS = {
  read: async (guard, path) => ({ output: await guard.fs.readFile(path, "utf8") }),
  write: (guard, path, text) => guard.fs.writeFile(path, text),
  delete: (guard, path) => guard.fs.rm(path),
  async shell(guard, command) {
    const { exitCode, held, stdout, stderr } = await guard.shell(command);
    return { ok: exitCode === 0, held: held !== undefined, output: stdout + stderr };
  },
  heap() {
    gc();
    const { heapUsed, external } = process.memoryUsage();
    return { megabytes: (heapUsed + external) / 2 ** 20 };
  },
  leak() {
    hoard.push(Buffer.alloc(2 << 20, 1), openSync("ambit.yaml"));
  },
  async close(guard) {
    await guard.close();
    // Sockets close a moment after they are told to.
    await new Promise((resume) => setTimeout(resume, 1000));
    return { open: descriptorsOf("self").filter((name) => isOfInterest(name) && !before.includes(name)) };
  },
};

process.on("disconnect", () => process.exit());
process.on("message", async ({ op, target, text }) => {
  const answer = await opening
    .then((guard) => CALLS[op](guard, target, text))
    .catch((error) => ({ ok: false, output: error.message }));
  process.send({ ok: true, output: "", ...answer });
});
