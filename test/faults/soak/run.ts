// The soak itself, inside its enclosure.
import { setTimeout as sleep } from "node:timers/promises";
import { SeededRandom } from "../../../src/tools/verify/probes/seeded-random.ts";
import { Agent, Ledger } from "./agent.ts";
import { Chaos } from "./chaos.ts";
import { checkBounds, checkChain, checkFiles, checkMounts, checkProcesses, checkRecords } from "./checks.ts";
import { doorFor, LibraryProcess } from "./doors.ts";
import { descriptorsOf, megabytesOf, mountPoints, mustBeEnclosed, processes, residentId } from "./enclosure.ts";
import { Gauge } from "./gauge.ts";
import { merged, printReport } from "./report.ts";
import { plantFaults } from "./sabotage.ts";
import { makeScene } from "./scene.ts";

/** After this share of the run the resident is spared, so that its memory can be watched. */
const RESIDENT_KILLED_UNTIL = 0.4;
const SAMPLES = 120;
const ENDING_MS = 15_000;

const options = JSON.parse(process.argv[2]);
const { agents: count, minutes, seed, sabotage, disk } = options;
mustBeEnclosed(disk);
process.env.TMPDIR = disk;
const scene = await makeScene(count);
const { world } = scene;
const program = LibraryProcess.build(world);
const before = { processes: processes().filter(({ command }) => command.includes("esbuild")), mounts: mountPoints() };

const ledger = new Ledger();
const chaos = new Chaos(new SeededRandom(seed), Math.min(1, minutes));
const doors = Array.from({ length: count }, (_, index) => doorFor(index, world, program));
const agents = doors.map(
  (door, index) => new Agent({ index, door, random: new SeededRandom(seed + index + 1), scene, ledger, chaos }),
);
const lasting = doors[0].library;

// A run of under five minutes is mostly warm-up.
const leeway = minutes < 5 ? 4 : 1;
const memory = {
  resident: new Gauge("resident", " MB", 16 * leeway),
  guard: new Gauge("guard", " MB", 16 * leeway),
  heap: new Gauge("guard's heap", " MB", 2 * leeway),
};
const descriptors = { resident: new Gauge("resident", "", 16 * leeway), guard: new Gauge("guard", "", 4 * leeway) };
const [began, duration] = [performance.now(), minutes * 60_000];
const progress = () => (performance.now() - began) / duration;
const isOver = () => progress() >= 1;

async function watchResident() {
  await sleep(RESIDENT_KILLED_UNTIL * duration);
  for (; !isOver(); await sleep(duration / SAMPLES)) {
    memory.resident.note(megabytesOf(residentId(world.state)));
    descriptors.resident.note(descriptorsOf(residentId(world.state)).length);
  }
}

async function watchGuard() {
  memory.heap.note((await lasting.call("heap")).megabytes);
  memory.guard.note(megabytesOf(lasting.pid));
  descriptors.guard.note(descriptorsOf(lasting.pid).length);
}

console.log(`${count} agents for ${minutes} minutes, seed ${seed}.`);
await Promise.all([
  ...agents.map((agent, index) => agent.work(isOver, index === 0 ? watchGuard : undefined)),
  chaos.kill(isOver, (pid, kind) => pid === lasting.pid || (kind === "resident" && progress() > RESIDENT_KILLED_UNTIL)),
  chaos.fill(isOver, disk),
  watchResident(),
]);

if (sabotage) await plantFaults({ scene, ledger, chaos }, lasting, watchGuard);
await Promise.all(agents.map((agent) => agent.recover()));
const libraries = doors.flatMap(({ library }) => library ?? []);
const stillOpen = (await Promise.all(libraries.map((each) => each.call("close")))).flatMap(
  ({ open, output }) => open ?? output,
);
for (const library of libraries) library.end();
await world.ambit(["stop"]);

const checks = {
  processes: await checkProcesses(before.processes, sabotage ? 0 : ENDING_MS),
  mounts: checkMounts(before.mounts),
  descriptors: merged([
    ...Object.values(descriptors).map((gauge) => gauge.check()),
    { figures: `${stillOpen.length} left after close()`, problems: stillOpen.map((name) => `Still open: ${name}`) },
  ]),
  memory: merged(Object.values(memory).map((gauge) => gauge.check())),
  recovery: {
    figures: `${ledger.stuck.length} agents stuck`,
    problems: [...ledger.stuck, ...(minutes < 5 ? [] : chaos.neverKilled.map((kind) => `No ${kind} was ever killed`))],
  },
  bounds: checkBounds(scene, ledger),
  records: checkRecords(world, ledger),
  chain: await checkChain(world),
  files: await checkFiles(world, ledger),
};
printReport(ledger, chaos, checks);
process.exit(Object.values(checks).some(({ problems }) => problems.length > 0) ? 1 : 0);
