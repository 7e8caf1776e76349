// npm run fuzz [-- --seconds N --seed N TARGET…]: see CONTRIBUTING.md.
import { randomInt } from "node:crypto";
import { parseArgs } from "node:util";
import { describeFinding, fuzz } from "./fuzz/campaign.ts";
import { TARGETS } from "./fuzz/catalogue.ts";

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { seconds: { type: "string", default: "30" }, seed: { type: "string", default: `${randomInt(1e9)}` } },
});
const [seconds, seed] = [Number(values.seconds), Number(values.seed)];
if (!(seconds > 0) || !Number.isInteger(seed) || positionals.some((name) => !TARGETS.includes(name))) {
  console.error(`Usage: npm run fuzz -- [--seconds N] [--seed N] [${TARGETS.join(" ")}]`);
  process.exit(2);
}

console.log(`Seed ${seed}, ${seconds} s for each target.`);
for (const name of positionals.length > 0 ? positionals : TARGETS) {
  const { inputs, outcomes, findings } = await fuzz(name, { seed, seconds });
  const tally = Object.entries(outcomes).map(([outcome, count]) => `${count} ${outcome}`);
  console.log(`${name.padEnd(7)} ${inputs} inputs (${tally.sort().join(", ")}), ${findings.length} findings`);
  for (const finding of findings) console.log(describeFinding(finding));
  if (findings.length > 0) process.exitCode = 1;
}
