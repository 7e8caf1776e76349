// npm run differential [-- --calls N --seed N --show N]: compares file system calls, confined and unconfined.
import { randomInt } from "node:crypto";
import { parseArgs } from "node:util";
import { USERS } from "../../sandbox/support.ts";
import { shareCaches } from "../../support/caches.ts";
import { compare } from "./compare.ts";

const { values } = parseArgs({
  options: {
    calls: { type: "string", default: "50000" },
    seed: { type: "string", default: `${randomInt(1e9)}` },
    show: { type: "string", default: "5" },
  },
});
const [calls, seed, show] = [values.calls, values.seed, values.show].map(Number);
if (!(calls > 0 && show > 0) || !Number.isInteger(seed)) {
  console.error("Usage: npm run differential -- [--calls N] [--seed N] [--show N]");
  process.exit(2);
}

process.on("exit", shareCaches());
for (const user of USERS) {
  const { mismatches, made } = await compare(user, { seed, calls });
  const succeeded = made.filter(({ result }) => result === "ok").length;
  console.log(
    `Seed ${seed}, ${user.name}: ${made.length} calls, ${succeeded} succeeded, ${mismatches.length} mismatches.`,
  );
  for (const mismatch of mismatches.slice(0, show)) console.log(`\n${mismatch}\n`);
  if (mismatches.length > 0) process.exitCode = 1;
}
