import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { buildSync } from "esbuild";
import { AuditLog } from "../../src/core/audit/log.ts";
import { readBatches } from "../../src/core/audit/read.ts";
import { newRecordId } from "../../src/core/state/ids.ts";
import { REPOSITORY } from "./world.ts";

export function recordOf(fields = {}) {
  return {
    id: newRecordId(),
    time: new Date().toISOString(),
    agent: "build-01",
    session: "s1",
    op: "delete",
    target: "/tmp/output.log",
    rule: "otherwise",
    verdict: "allow",
    result: "allowed",
    details: {},
    ...fields,
  };
}

/** Appends a record for each set of fields, or that many numbered ones. */
export function appendRecords(state, fieldsOrCount, settings = {}) {
  const all = Array.isArray(fieldsOrCount)
    ? fieldsOrCount
    : Array.from({ length: fieldsOrCount }, (_, index) => ({ target: `/tmp/file-${index + 1}` }));
  const log = new AuditLog(state, settings);
  for (const fields of all) log.append(recordOf(fields));
  log.close();
}

export async function* readRecords(state, filter = {}, options = {}) {
  for await (const { records } of readBatches(state, filter, options)) yield* records;
}

export function logPaths(state) {
  const folder = join(state, "audit");
  return readdirSync(folder)
    .sort()
    .map((name) => join(folder, name));
}

/** What is on disk, read without Ambit's own reader. */
export function recordsOnDisk(state) {
  return logPaths(state).flatMap((path) =>
    readFileSync(path, "utf8")
      .split("\n")
      .filter(Boolean)
      .map((line) => JSON.parse(line)),
  );
}

/** Builds a script for a process of its own. `code` can use `AuditLog`, `Alerts`, `verifyLog`, `fs`, `state` and `record(fields)`. */
export function writerScript(world, code) {
  const outfile = join(world.root, `writer-${newRecordId()}.cjs`);
  const contents = `
    import fs from "node:fs";
    import { Alerts } from "./src/core/alerts/alerts.ts";
    import { AuditLog } from "./src/core/audit/log.ts";
    import { verifyLog } from "./src/core/audit/verify.ts";
    const state = process.env.AMBIT_HOME;
    const record = (fields) => ({ ...${JSON.stringify(recordOf())}, ...fields });
    ${code}`;
  const define = { "import.meta.dirname": JSON.stringify(REPOSITORY) };
  buildSync({ stdin: { contents, resolveDir: REPOSITORY }, bundle: true, platform: "node", define, outfile });
  return outfile;
}
