import { spawn } from "node:child_process";
import { appendFileSync, readFileSync, writeFileSync } from "node:fs";
import { describe, expect, it, onTestFinished } from "vitest";
import { eventually } from "./support/receiver.ts";
import { appendRecords, logPaths, recordsOnDisk } from "./support/records.ts";
import { AMBIT, testWorld } from "./support/world.ts";

const LINES = [
  '[2026-07-01T14:22:12Z] [build-01] [CONFIRMED] FileDelete("/tmp/output.log")\n',
  '[2026-07-02T09:00:00Z] [docs] [DENIED] NetworkAccess("example.com:443")\n',
];

function worldWithLog() {
  const world = testWorld();
  const refusal = { agent: "docs", op: "network", target: "example.com:443", result: "denied" };
  appendRecords(world.state, [
    { time: "2026-07-01T14:22:12.000Z", result: "confirmed" },
    { time: "2026-07-02T09:00:00.000Z", id: "r2", ...refusal, details: { reason: "No rule allows it." } },
  ]);
  return world;
}

describe("ambit log", () => {
  it.each([
    ["", LINES.join("")],
    ["--agent build-01", LINES[0]],
    ["--result denied", LINES[1]],
    ["--op delete", LINES[0]],
    ["--since 2026-07-02", LINES[1]],
    ["--until 2026-07-02", LINES[0]],
    ["-n 1 --why", `${LINES[1]}    r2  otherwise  No rule allows it.\n`],
    ["--agent nobody", ""],
  ])("prints %s", async (args, stdout) => {
    const result = await worldWithLog().ambit(["log", ...args.split(" ").filter(Boolean)]);
    expect(result).toEqual({ status: 0, stdout, stderr: "" });
  });

  it("prints a record a line as JSON, and warns of what is no record", async () => {
    const world = worldWithLog();
    const records = recordsOnDisk(world.state);
    appendFileSync(logPaths(world.state)[0], "junk\n");
    const { stdout, stderr } = await world.ambit(["log", "--json"]);
    expect(stdout.trimEnd().split("\n").map(JSON.parse)).toEqual(records);
    expect(stderr).toContain("1 damaged line");
  });

  it("follows", async () => {
    const world = worldWithLog();
    const child = spawn(process.execPath, [AMBIT, "log", "--follow", "--result", "denied"], { env: world.env });
    onTestFinished(() => void child.kill());
    let output = "";
    child.stdout.on("data", (chunk) => {
      output += chunk;
    });
    await eventually(() => expect(output).toBe(LINES[1]));
    appendRecords(world.state, [{}, { result: "denied", target: "/new" }]);
    await eventually(() => expect(output).toMatch(/^.*example.*\n.*\[DENIED\] FileDelete\("\/new"\)\n$/));
  });

  it.each([
    ["verfy", 'Did you mean "verify"?'],
    ["--result deny", "denied"],
    ["--since soon", "is not a time"],
    ["--last many", "whole number"],
    ["verify --agent a", "the whole log"],
  ])("explains the mistake in %s", async (args, hint) => {
    const result = await testWorld().ambit(["log", ...args.split(" ")]);
    expect(result).toMatchObject({ status: 2, stderr: expect.stringContaining(hint) });
  });
});

describe("ambit log verify", () => {
  it("passes a whole log, and one that a crash left torn", async () => {
    const world = worldWithLog();
    expect(await world.ambit(["log", "verify"])).toMatchObject({ status: 0, stdout: "intact   2 records\n" });
    appendFileSync(logPaths(world.state)[0], '{"id"');
    expect(await world.ambit(["log", "verify"])).toMatchObject({ status: 0, stdout: expect.stringContaining("torn") });
  });

  it("names the place of a change, and exits 1", async () => {
    const world = worldWithLog();
    const [file] = logPaths(world.state);
    writeFileSync(file, readFileSync(file, "utf8").replace("denied", "allowed"));
    const { status, stdout } = await world.ambit(["log", "verify"]);
    expect([status, stdout.split(/\n */, 2)]).toEqual([1, [`altered  ${file}:2`, "Record 2 was changed."]]);
    const report = JSON.parse((await world.ambit(["log", "verify", "--json"])).stdout);
    expect(report).toMatchObject({ intact: false, records: 1, alteration: { kind: "changed", file, line: 2 } });
  });
});
