// npm run soak [-- --agents 16 --minutes 10]: see CONTRIBUTING.md.
import { spawnSync } from "node:child_process";
import { randomInt } from "node:crypto";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { enclosure } from "./soak/enclosure.ts";

const { values } = parseArgs({
  options: {
    agents: { type: "string", default: "16" },
    minutes: { type: "string", default: "10" },
    seed: { type: "string", default: `${randomInt(1e9)}` },
    sabotage: { type: "boolean", default: false },
  },
});
const [agents, minutes, seed] = [values.agents, values.minutes, values.seed].map(Number);
if (!Number.isInteger(agents) || agents < 4 || !(minutes > 0) || !Number.isInteger(seed)) {
  console.error("Usage: npm run soak -- [--agents N (4 or more)] [--minutes N] [--seed N] [--sabotage]");
  process.exit(2);
}

const disk = mkdtempSync(join(tmpdir(), "ambit-soak-"));
const options = JSON.stringify({ agents, minutes, seed, sabotage: values.sabotage, disk });
const run = [
  process.execPath,
  "--import",
  import.meta.resolve("tsx"),
  join(import.meta.dirname, "soak/run.ts"),
  options,
];
// The interrupt reaches the run too. This process stays to remove the folder.
process.on("SIGINT", () => {});
const { status, error } = spawnSync("unshare", [...enclosure(disk), ...run], { stdio: "inherit" });
rmSync(disk, { recursive: true });
if (error) console.error(`The soak needs Linux and \`unshare\`: ${error.message}`);
process.exitCode = status ?? 2;
