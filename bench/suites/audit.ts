import { spawnSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import pino from "pino";
import { AuditLog } from "../../src/core/audit/log.ts";
import type { AuditRecord } from "../../src/core/model/record.ts";
import { AMBIT_SCRIPT } from "../../src/core/os/places.ts";
import { newRecordId } from "../../src/core/state/ids.ts";
import { median, type Row, race } from "../measure.ts";

const MEMORY_GOAL_MB = 150;
const REPORT_MEMORY =
  'process.on("exit", () => console.error(process.resourceUsage().maxRSS)); require(process.argv[1])';

function fileRecord(turn: number): AuditRecord {
  const isDenied = turn % 100 === 0;
  return {
    id: newRecordId(),
    time: new Date(Date.UTC(2026, 6, 1) + turn * 1000).toISOString(),
    agent: `build-${turn % 8}`,
    session: "4f9c1a7e",
    op: turn % 3 ? "write" : "delete",
    target: `/home/user/project/src/module-${turn % 97}/file-${turn}.ts`,
    rule: isDenied ? "otherwise" : "allow write . (ambit.yaml:4)",
    verdict: isDenied ? "deny" : "allow",
    result: isDenied ? "denied" : "allowed",
    details: { project: "/home/user/project", cwd: "/home/user/project", confined: false },
  };
}

function commandRecord(turn: number, target: string): AuditRecord {
  const record = fileRecord(turn);
  const effects = [
    { op: "spawn", target, verdict: "allow", rule: "allow spawn * (coding:12)" },
    { op: "write", target: record.target, verdict: "allow", rule: record.rule, source: target },
  ] as const;
  return { ...record, op: "shell", target, details: { ...record.details, effects } };
}

const APPENDS: Readonly<Record<string, (turn: number) => AuditRecord>> = {
  "a file's record": fileRecord,
  "a command's record": (turn) => commandRecord(turn, `npm test -- --reporter=dot case-${turn} | tail -20`),
  "a record with a secret": (turn) => commandRecord(turn, `curl -u me:pw${turn} https://example.com/v1/items`),
};

async function appending(folder: string, what: string, make: (turn: number) => AuditRecord): Promise<Row> {
  const records = Array.from({ length: 1000 }, (_, turn) => make(turn));
  const pick = (turn: number): AuditRecord => records[turn % records.length] as AuditRecord;
  const log = new AuditLog(join(folder, "append"));
  const logger = pino(pino.destination({ dest: join(folder, "pino.jsonl"), sync: true }));
  const [ours = 0, theirs = 0] = await race([(turn) => log.append(pick(turn)), (turn) => logger.info(pick(turn))], {
    batch: 1000,
    rounds: 60,
  });
  log.close();
  return { work: `append ${what}: lock, chain, redact`, beside: "pino, synchronous", ours, theirs };
}

function filled(folder: string, count: number): string {
  const state = join(folder, String(count));
  const log = new AuditLog(state);
  for (let turn = 0; turn < count; turn++) log.append(fileRecord(turn));
  log.close();
  return state;
}

function timeCommand(state: string, args: readonly string[]): { time: number; megabytes: number } {
  const runs = [1, 2, 3].map(() => {
    const start = performance.now();
    const { status, stderr } = spawnSync(process.execPath, ["-e", REPORT_MEMORY, AMBIT_SCRIPT, ...args], {
      env: { AMBIT_HOME: state },
      stdio: ["ignore", "ignore", "pipe"],
    });
    if (status !== 0) throw new Error(`ambit ${args.join(" ")} failed: ${stderr}`);
    return { time: (performance.now() - start) * 1000, megabytes: Number(stderr) / 1024 };
  });
  return { time: median(runs.map((run) => run.time)), megabytes: Math.max(...runs.map((run) => run.megabytes)) };
}

export default async function* measure(): AsyncGenerator<Row> {
  const folder = mkdtempSync(join(tmpdir(), "ambit-bench-"));
  try {
    for (const [what, make] of Object.entries(APPENDS)) yield await appending(folder, what, make);
    const [small, large] = [filled(folder, 100_000), filled(folder, 1_000_000)];
    for (const command of ["log --result denied", "log --since 2026-07-01", "log verify", "log --last 50"]) {
      const args = command.split(" ");
      const [tenth, { time, megabytes }] = [timeCommand(small, args), timeCommand(large, args)];
      const scale = args.includes("--last") ? 1 : 10;
      yield {
        work: `${command}, a million records`,
        beside: `${scale} × a tenth of the log`,
        ours: time,
        theirs: tenth.time * scale,
        target: 0.8,
        note: `${Math.round(megabytes)} MB: ${megabytes < MEMORY_GOAL_MB ? "met" : "MISSED"} (${MEMORY_GOAL_MB})`,
      };
    }
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}
