// Usage: npm run bench [-- SUITE…]. Each file in suites/ runs in a process of its own, so its peak memory is its own.
import { spawnSync } from "node:child_process";
import { readdirSync } from "node:fs";
import { basename, join } from "node:path";
import type { Row } from "./measure.ts";

const SUITES = join(import.meta.dirname, "suites");

function time(microseconds: number): string {
  if (microseconds >= 1e6) return `${(microseconds / 1e6).toFixed(2)} s`;
  return microseconds >= 1000 ? `${(microseconds / 1000).toFixed(1)} ms` : `${microseconds.toFixed(1)} µs`;
}

function line({ work, beside, ours, theirs, target, note }: Row): string {
  const ratio = theirs / ours;
  const goal = target === undefined ? "" : `${ratio >= target ? "met" : "MISSED"} (${target.toFixed(2)})`;
  const cells = [work.padEnd(52), time(ours).padStart(9), beside.padEnd(30), time(theirs).padStart(9)];
  return `  ${[...cells, `${ratio.toFixed(2)}×`.padStart(9), goal, note ?? ""].join("  ").trimEnd()}`;
}

const [first, second] = process.argv.slice(2);
if (first === "--suite") {
  const { default: measure } = await import(join(SUITES, `${second}.ts`));
  for await (const row of measure()) console.log(line(row));
  console.log(`  peak memory of the suite's process: ${Math.round(process.resourceUsage().maxRSS / 1024)} MB`);
} else {
  // It adds 30 ms to each start of Node 20, to Ambit and its peers alike.
  delete process.env.NODE_EXTRA_CA_CERTS;
  console.log("Each row: the work, Ambit's time, the peer, its time, and how many times as fast Ambit is.");
  for (const suite of first ? process.argv.slice(2) : readdirSync(SUITES).map((file) => basename(file, ".ts"))) {
    console.log(`\n${suite}`);
    const args = [...process.execArgv, import.meta.filename, "--suite", suite];
    if (spawnSync(process.execPath, args, { stdio: "inherit" }).status !== 0) process.exitCode = 1;
  }
}
