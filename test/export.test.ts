import { spawn } from "node:child_process";
import { rmSync } from "node:fs";
import { describe, expect, it, onTestFinished } from "vitest";
import { describeWith } from "./support/needs.ts";
import { eventually, testReceiver } from "./support/receiver.ts";
import { appendRecords, logPaths, recordsOnDisk } from "./support/records.ts";
import { freePort, hasRsyslog, testRsyslog } from "./support/rsyslog.ts";
import { AMBIT, testWorld } from "./support/world.ts";

const logsOf = (collector) => collector.accepted().flatMap(({ json }) => json.resourceLogs[0].scopeLogs[0].logRecords);
const attribute = (log, name) => Object.values(log.attributes.find(({ key }) => key === name).value)[0];
const seqsOf = (collector) => logsOf(collector).map((log) => attribute(log, "ambit.seq"));
const upTo = (count) => Array.from({ length: count }, (_, index) => index + 1);

describe("ambit export --otlp", () => {
  it("sends each record as an OpenTelemetry log record", async () => {
    const [world, collector] = [testWorld(), await testReceiver()];
    appendRecords(world.state, [{ time: "2026-07-01T14:22:12.000Z", result: "denied", details: { reason: "No." } }]);
    const env = { OTEL_EXPORTER_OTLP_HEADERS: "x-team=blue" };
    expect(await world.ambit(["export", "--otlp", collector.url, "--json"], { env })).toMatchObject({
      status: 0,
      stdout: '{"exported":1}\n',
    });
    expect(collector.requests).toMatchObject([{ path: "/v1/logs", headers: { "x-team": "blue" } }]);
    const [log] = logsOf(collector);
    expect(log).toMatchObject({ timeUnixNano: "1782915732000000000", severityText: "WARN" });
    expect(log.body.stringValue).toContain("[DENIED] FileDelete");
    expect([attribute(log, "ambit.agent"), attribute(log, "ambit.details")]).toEqual(["build-01", '{"reason":"No."}']);
  });

  it("resumes after a failure and a rotation, with nothing lost or repeated", async () => {
    const [world, collector] = [testWorld(), await testReceiver()];
    const run = (...more) => world.ambit(["export", "--otlp", collector.url, ...more]);
    appendRecords(world.state, 30);
    await run();
    appendRecords(world.state, 2000, { fileMegabytes: 0.3 });
    collector.status = 400;
    expect(await run()).toMatchObject({ status: 1, stderr: expect.stringContaining("Nothing is lost") });
    collector.status = 200;
    await run();
    expect((await run()).stdout).toContain("Exported 0 records");
    expect(seqsOf(collector)).toEqual(upTo(2030));
    expect((await run("--restart")).stdout).toContain("Exported 2030 records");
  });

  it("says so when records left the log unexported", async () => {
    const [world, collector] = [testWorld(), await testReceiver()];
    appendRecords(world.state, 5);
    await world.ambit(["export", "--otlp", collector.url]);
    appendRecords(world.state, 60, { fileMegabytes: 0.01 });
    rmSync(logPaths(world.state)[0]);
    const missed = recordsOnDisk(world.state)[0].seq - 6;
    expect((await world.ambit(["export", "--otlp", collector.url])).stderr).toContain(`${missed} records left the log`);
  });

  it("follows, one exporter to a destination", async () => {
    const [world, collector] = [testWorld(), await testReceiver()];
    appendRecords(world.state, 2);
    const child = spawn(process.execPath, [AMBIT, "export", "--otlp", collector.url, "-f"], { env: world.env });
    onTestFinished(() => void child.kill());
    await eventually(() => expect(seqsOf(collector)).toEqual(upTo(2)));
    appendRecords(world.state, 2);
    await eventually(() => expect(seqsOf(collector)).toEqual(upTo(4)));
    expect((await world.ambit(["export", "--otlp", collector.url])).stderr).toContain("Another export");
  });

  it.each([[[]], [["--otlp", "localhost:4318"]], [["--syslog", "udp://127.0.0.1:1"]]])("refuses %j", async (args) => {
    expect((await testWorld().ambit(["export", ...args])).status).toBe(2);
  });
});

describeWith("rsyslog", hasRsyslog, "ambit export --syslog", () => {
  it("delivers every record whole once the server is up", async () => {
    const [world, port] = [testWorld(), await freePort()];
    const run = () => world.ambit(["export", "--syslog", `tcp://127.0.0.1:${port}`]);
    appendRecords(world.state, 2000);
    expect((await run()).status).toBe(1);
    const messages = await testRsyslog(world, port);
    expect((await run()).status).toBe(0);
    appendRecords(world.state, [{ result: "denied", target: "/é\n<13>1 forged" }, { target: "€".repeat(30_000) }]);
    expect((await run()).status).toBe(0);

    await eventually(() => expect(messages()).toHaveLength(2002));
    const received = messages()
      .map(({ text }) => JSON.parse(text))
      .sort((a, b) => a.seq - b.seq);
    expect(received.slice(0, -1)).toEqual(recordsOnDisk(world.state).slice(0, -1));
    expect(received.at(-1)).toMatchObject({ seq: 2002, details: { truncated: true } });
    expect(messages().filter(({ severity }) => severity === "warning")).toMatchObject([{ kind: "audit" }]);
  });
});
