import { spawnSync } from "node:child_process";
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { AuditLog } from "../../src/core/audit/log.ts";
import type { AuditRecord } from "../../src/core/model/record.ts";
import { AMBIT_SCRIPT } from "../../src/core/os/places.ts";
import type { Row } from "../measure.ts";

const SMALL = 100_000;
const LARGE = 1_000_000;
const PEAK_MEMORY = "data:text/javascript,process.on('exit',()=>console.error('\\n'+process.resourceUsage().maxRSS))";

/** Every tenth call is a command. No two have the same target, so no decision can be reused. */
function recordIn(project: string, turn: number): AuditRecord {
  const path = `${project}/src/module-${turn % 97}/file-${turn}.ts`;
  const passed = { verdict: "allow", rule: "allow.write . (preset ci:7)" } as const;
  const command = `wc -l ${path}`;
  const effects = [
    { ...passed, op: "spawn", target: command },
    { ...passed, op: "read", target: path, source: command },
  ] as const;
  const call = turn % 10 ? ({ op: "write", target: path } as const) : ({ op: "shell", target: command } as const);
  const details = { project, cwd: project, effects: call.op === "shell" ? effects : undefined };
  return {
    id: `r${turn}`,
    time: new Date().toISOString(),
    agent: "bench",
    session: "s",
    result: "allowed",
    ...passed,
    ...call,
    details,
  };
}

export default async function* history(): AsyncGenerator<Row> {
  const home = realpathSync(mkdtempSync(join(tmpdir(), "ambit-bench-")));
  const project = join(home, "project");
  mkdirSync(project);
  writeFileSync(join(project, "ambit.yaml"), "extends: [coding]\n");
  const run = (command: string, count: number): { micros: number; megabytes: number } => {
    const env = { PATH: process.env.PATH, HOME: home, AMBIT_HOME: join(home, String(count)) };
    const start = performance.now();
    const args = ["--import", PEAK_MEMORY, AMBIT_SCRIPT, command, "--policy", "ambit.yaml"];
    const { status, stderr } = spawnSync(process.execPath, args, { cwd: project, env, encoding: "utf8" });
    if (status !== 0) throw new Error(stderr);
    return {
      micros: (performance.now() - start) * 1000,
      megabytes: Math.round(Number(stderr.trim().split("\n").at(-1)) / 1024),
    };
  };

  try {
    for (const count of [SMALL, LARGE]) {
      const log = new AuditLog(join(home, String(count)));
      for (let turn = 0; turn < count; turn++) log.append(recordIn(project, turn));
      log.close();
    }
    for (const command of ["learn", "replay"]) {
      const [small, large] = [run(command, SMALL), run(command, LARGE)];
      yield {
        work: `ambit ${command}, a million records`,
        beside: "ten times its time on a tenth",
        ours: large.micros,
        theirs: (small.micros * LARGE) / SMALL,
        note: `${large.megabytes} MB at most, and ${small.megabytes} MB on a tenth`,
      };
    }
  } finally {
    rmSync(home, { recursive: true, force: true });
  }
}
