import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { Readable } from "node:stream";
import { AuditLog } from "../../src/core/audit/log.ts";
import { AMBIT_SCRIPT } from "../../src/core/os/places.ts";
import { newRecordId } from "../../src/core/state/ids.ts";
import type { Snapshot } from "../../src/ui/console/protocol.ts";
import { type Row, race } from "../measure.ts";

const SPAN_MS = 20 * 3_600_000;

/** All records lie within the chart's period, which is the most work for it. */
function fill(state: string, count: number): void {
  const log = new AuditLog(state);
  const start = Date.now() - SPAN_MS;
  for (let turn = 0; turn < count; turn++) {
    const time = new Date(start + (turn * SPAN_MS) / count).toISOString();
    const call = { agent: `build-${turn % 8}`, op: "write", target: `/home/user/project/src/file-${turn}.ts` } as const;
    const ruling = { rule: "allow.write . (ambit.yaml:4)", verdict: "allow", result: "allowed" } as const;
    log.append({
      id: newRecordId(),
      time,
      session: "4f9c1a7e",
      ...call,
      ...ruling,
      details: { project: "/home/user/project" },
    });
  }
  log.close();
}

/** Starts the console and asks for the timeline, until a snapshot `isEnough`. */
async function openTimeline(state: string, isEnough: (snapshot: Snapshot) => boolean): Promise<void> {
  const env = { HOME: state, AMBIT_HOME: state };
  const child = spawn(process.execPath, [AMBIT_SCRIPT, "console", "--json"], {
    env,
    stdio: ["ignore", "pipe", "inherit"],
  });
  try {
    const { origin, hash } = new URL(JSON.parse(String(await once(child.stdout, "data"))).url);
    const post = (name: string, secret: string, input: object): Promise<Response> =>
      fetch(`${origin}/api/${name}`, {
        method: "POST",
        headers: { origin, authorization: `Bearer ${secret}` },
        body: JSON.stringify(input),
      });
    const { token } = (await (await post("enter", hash.replace("#ticket=", ""), {})).json()) as { token: string };
    const { body } = await post("timeline", token, { period: "24 hours", rows: 100 });
    const input = Readable.from(body ?? []);
    for await (const line of createInterface({ input })) {
      if (!isEnough(JSON.parse(line))) continue;
      input.on("error", () => {}).destroy();
      return;
    }
    throw new Error("The timeline ended early.");
  } finally {
    child.kill();
    await once(child, "exit");
  }
}

export default async function* measure(): AsyncGenerator<Row> {
  const folder = mkdtempSync(join(tmpdir(), "ambit-bench-"));
  const [small, large] = [join(folder, "small"), join(folder, "large")];
  const both = (isEnough: (snapshot: Snapshot) => boolean, rounds: number): Promise<number[]> =>
    race([() => openTimeline(large, isEnough), () => openTimeline(small, isEnough)], { rounds, warmUp: 1 });
  try {
    fill(small, 100_000);
    fill(large, 1_000_000);
    const [first = 0, firstOfTenth = 0] = await both(({ rows }) => rows.length === 100, 7);
    yield {
      work: "console: from its start to the first page, a million records",
      beside: "a tenth of the log",
      ours: first,
      theirs: firstOfTenth,
      target: 0.8,
    };
    const [whole = 0, wholeOfTenth = 0] = await both(({ isReading }) => !isReading, 3);
    yield {
      work: "console: the whole chart, a million records in its period",
      beside: "10 × a tenth of the log",
      ours: whole,
      theirs: wholeOfTenth * 10,
      target: 0.8,
    };
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}
