import { execFileSync, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it, onTestFinished } from "vitest";
import { latestRecords } from "../src/core/audit/read.ts";
import { verifyLog } from "../src/core/audit/verify.ts";
import { describeWith } from "./support/needs.ts";
import { eventually } from "./support/receiver.ts";
import { recordsOnDisk, writerScript } from "./support/records.ts";
import { testWorld } from "./support/world.ts";

it("holds every acknowledged record of 16 writers that are killed at work", async () => {
  const world = testWorld();
  const script = writerScript(
    world,
    `const log = new AuditLog(state, { fileMegabytes: 0.25 });
     const receipts = fs.openSync(process.argv[2], "a");
     for (let turn = 0; ; turn++) {
       const id = process.pid + "-" + turn;
       log.append(record({ id, target: "x".repeat(turn % 7 === 0 ? 9000 : 20) }));
       fs.writeSync(receipts, id + "\\n");
       if (turn % 4 === 0) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 2);
     }`,
  );
  const acknowledged = await Promise.all(
    Array.from({ length: 16 }, async (_, writer) => {
      const receipts = join(world.root, `receipts-${writer}`);
      writeFileSync(receipts, "");
      for (const life of [1, 2, 3]) {
        const goal = statSync(receipts).size + 200 * life + 30 * writer;
        const child = spawn(process.execPath, [script, receipts], { env: world.env, stdio: "inherit" });
        onTestFinished(() => void child.kill("SIGKILL"));
        await eventually(() => expect(statSync(receipts).size).toBeGreaterThan(goal));
        child.kill("SIGKILL");
        await once(child, "exit");
      }
      if (writer % 8 === 0) expect(verifyLog(world.state).alteration).toBeUndefined();
      return readFileSync(receipts, "utf8").trimEnd().split("\n");
    }),
  );

  const { records, alteration } = verifyLog(world.state);
  expect(alteration).toBeUndefined();
  expect(records).toBeGreaterThanOrEqual(acknowledged.flat().length);
  const ids = new Set(latestRecords(world.state, {}, records).map(({ id }) => id));
  expect(acknowledged.flat().filter((id) => !ids.has(id))).toEqual([]);
});

it.each(["", "process.exit(0)"])("writes the counts of a process that ends without close: %j", (ending) => {
  const world = testWorld();
  const script = writerScript(
    world,
    `for (let guard = 0; guard < 20; guard++) {
       const log = new AuditLog(state);
       for (const name of "abcde") log.append(record({ op: "read", target: "/src/" + name }));
     }
     ${ending}`,
  );
  expect(spawnSync(process.execPath, [script], { env: world.env, encoding: "utf8" }).stderr).toBe("");
  expect(recordsOnDisk(world.state).reduce((sum, { details }) => sum + details.count, 0)).toBe(100);
});

const canMount = spawnSync("unshare", ["-Urm", "true"]).status === 0;

describeWith("user namespaces", canMount, "a full disk", () => {
  it("refuses calls, corrupts nothing, and works again when there is room", () => {
    const world = testWorld();
    const script = writerScript(
      world,
      `fs.writeFileSync(state + "/ballast", Buffer.alloc(64 * 1024));
       const log = new AuditLog(state);
       const attempt = (fields) => { try { log.append(record(fields)); } catch (error) { return error.message; } };
       const read = { op: "read", target: "/src/a" };
       let written = attempt(read) ? 0 : 1;
       while (!attempt()) written++;
       const refusals = [attempt(), attempt(read)];
       const whenFull = verifyLog(state);
       fs.rmSync(state + "/ballast");
       log.append(record());
       console.log(JSON.stringify({ written, refusals, whenFull, after: verifyLog(state) }));`,
    );
    mkdirSync(world.state);
    const onSmallDisk = 'mount -t tmpfs -o size=128k tmpfs "$AMBIT_HOME" && exec "$@"';
    const args = ["-Urm", "sh", "-c", onSmallDisk, "sh", process.execPath, script];
    const { written, refusals, whenFull, after } = JSON.parse(execFileSync("unshare", args, { env: world.env }));
    expect(written).toBeGreaterThan(100);
    expect(refusals).toEqual(Array(2).fill(expect.stringMatching(/cannot be written \(ENOSPC/)));
    expect(whenFull).toEqual({ records: written, expired: 0 });
    expect(after).toEqual({ records: written + 1, expired: 0 });
  });
});
