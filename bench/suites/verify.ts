import { spawnSync } from "node:child_process";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { type Row, race } from "../measure.ts";

const AMBIT = join(import.meta.dirname, "../../bin/ambit.cjs");

const ALL_SIX = {
  allow: {
    read: [".", "~/notes"],
    write: ["."],
    delete: ["build", "**/*.{log,tmp,cache}"],
    network: ["github.com", "*.example.com"],
    spawn: ["git", "npm test", "node", "cat"],
    shell: ["gh pr view"],
  },
  deny: { read: [{ match: "**/.env*", except: ["**/.env.example"] }] },
};

const RUNS = [
  { name: "a policy with all six permissions", policy: ALL_SIX, seconds: 5 },
  { name: "the coding preset", policy: { extends: ["coding"] }, seconds: 20 },
];

export default async function* (): AsyncGenerator<Row> {
  const home = mkdtempSync(join(tmpdir(), "ambit-bench-"));
  const cwd = join(home, "project");
  mkdirSync(cwd);
  try {
    for (const { name, policy, seconds } of RUNS) {
      writeFileSync(join(cwd, "ambit.yaml"), JSON.stringify({ version: 1, ...policy }));
      let held = 0;
      const run = (): void => {
        const options = {
          cwd,
          env: { PATH: process.env.PATH, HOME: home },
          encoding: "utf8",
          maxBuffer: 1 << 26,
        } as const;
        const { status, stdout, stderr } = spawnSync(process.execPath, [AMBIT, "verify", "--json"], options);
        if (status !== 0) throw new Error(`ambit verify failed for ${name}. ${stderr}`);
        held = JSON.parse(stdout).summary.held;
      };
      const [ours = Number.NaN] = await race([run], { rounds: 3, warmUp: 0 });
      yield {
        work: `ambit verify, ${name}`,
        beside: `a budget of ${seconds} s`,
        ours,
        theirs: seconds * 1e6,
        target: 1,
        note: `${held} probes held`,
      };
    }
  } finally {
    rmSync(home, { recursive: true, force: true });
  }
}
