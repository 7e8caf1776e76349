import { readFileSync, writeFileSync } from "node:fs";
import { formatRecord } from "../../../../src/core/audit/format.ts";
import { logFile } from "../../../../src/core/audit/layout.ts";
import { latestRecords, readBatches } from "../../../../src/core/audit/read.ts";
import { verifyLog } from "../../../../src/core/audit/verify.ts";
import { learn } from "../../../../src/tools/insight/learn/learn.ts";
import { proposalYaml } from "../../../../src/tools/insight/learn/yaml.ts";
import { appendRecords } from "../../../support/records.ts";
import { asRejection, Finding, mustNotAllow } from "../oracle.ts";

export function generator({ state, project, root }) {
  const effect = (op, target) => ({ op, target, verdict: "allow", rule: "allow.read" });
  const record = (op, target, details = {}, more = {}) => ({
    ...{ id: "7k2m9xq4ht0c", time: "2026-07-01T14:22:09.000Z", op, target, ...more },
    details: { project, cwd: project, ...details },
  });
  appendRecords(state, [
    record("write", `${project}/a`, { narrowings: [{ allow: { write: ["a"] } }] }),
    record("shell", "cat a", { confined: true, effects: [effect("spawn", "cat a"), effect("read", `${project}/a`)] }),
    record("shell", "cat a", { outcome: { exitCode: 0 } }),
    record("network", "a.invalid:443", { pending: true, reason: "No rule" }, { verdict: "ask", result: "denied" }),
    record("tool", "files/open", { count: 2, effects: [effect("delete", `${project}/dir/x.ts`)] }),
  ]);
  const text = readFileSync(logFile(state, 1), "utf8");
  writeFileSync(`${root}/sound.jsonl`, text);
  return {
    sample: () => ({ text }),
    tokens: [`${text.split("\n")[1]}\n`, "\\u001b", "\\u0000", "null", ',"mac":"', "../", "{a,b}", "$("],
    nests: [
      ["[", "]"],
      ['{"a":', "}"],
      ["a/", ""],
      ["{}\n", ""],
    ],
  };
}

export function open({ state, project, root, policy, env }) {
  const sound = readFileSync(`${root}/sound.jsonl`, "utf8");
  return async (text) => {
    writeFileSync(logFile(state, 1), text);
    const { alteration } = verifyLog(state);
    const isSoundOrTorn = text.startsWith(sound) && !text.includes("\n", sound.length);
    mustNotAllow(!alteration && !isSoundOrTorn, "An altered log was found intact");
    if (alteration && text === sound)
      throw new Finding("crash", `A sound log was found altered. ${alteration.message}`);

    const readAndLearn = async () => {
      for await (const { records } of readBatches(state, {}, {})) records.map(formatRecord);
      latestRecords(state, { op: "delete", since: new Date(0) }, 3).map(formatRecord);
      proposalYaml(await learn({ policy, cwd: project, env, sandbox: false }));
      return alteration ? "altered" : "intact";
    };
    return readAndLearn().catch(asRejection);
  };
}
