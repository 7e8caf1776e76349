import { execFileSync, spawn } from "node:child_process";
import { rmSync } from "node:fs";
import { describe, expect, it, onTestFinished } from "vitest";
import { selfSigned } from "./support/certificate.ts";
import { describeWith, hasProgram } from "./support/needs.ts";
import { eventually, testProxy, testReceiver } from "./support/receiver.ts";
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

  it("obeys the standard variables, those for logs first, and goes through the user's proxy", async () => {
    const [world, proxy, collector] = [testWorld(), await testReceiver(), await testReceiver()];
    appendRecords(world.state, 1);
    const env = {
      http_proxy: proxy.url,
      OTEL_EXPORTER_OTLP_HEADERS: "X-Team=blue, Authorization=Basic%20YQ==",
      OTEL_EXPORTER_OTLP_LOGS_HEADERS: "x-team=red",
      OTEL_EXPORTER_OTLP_COMPRESSION: "gzip",
    };
    // Still this machine, but not a name that skips the proxy.
    const endpoint = `${collector.url.replace("127.0.0.1", "[::ffff:7f00:1]")}/logs`;
    expect((await world.ambit(["export", "--otlp", endpoint], { env })).status).toBe(0);
    const headers = { "x-team": "red", authorization: "Basic YQ==", "content-encoding": "gzip" };
    expect(proxy.requests).toMatchObject([{ path: endpoint, headers }]);
    expect([seqsOf(proxy), collector.requests]).toEqual([[1], []]);
  });

  it("tries a busy collector again, and gives up on a silent one", async () => {
    const [world, collector] = [testWorld(), await testReceiver()];
    appendRecords(world.state, 1);
    collector.status = 503;
    const exported = world.ambit(["export", "--otlp", collector.url]);
    await eventually(() => expect(collector.requests).not.toEqual([]));
    collector.status = 200;
    expect([(await exported).status, seqsOf(collector)]).toEqual([0, [1]]);
    collector.status = 0;
    const env = { OTEL_EXPORTER_OTLP_TIMEOUT: "200" };
    expect(await world.ambit(["export", "--otlp", collector.url, "--restart"], { env })).toMatchObject({
      status: 1,
      stderr: expect.stringMatching(/timeout.*Nothing is lost/),
    });
  });

  it("goes through the user's proxy for https too", async () => {
    const [world, proxy] = [testWorld(), await testProxy()];
    const collector = await testReceiver(selfSigned(world));
    appendRecords(world.state, 1);
    const endpoint = collector.url.replace("127.0.0.1", "[::ffff:7f00:1]");
    const env = { https_proxy: proxy.url, OTEL_EXPORTER_OTLP_CERTIFICATE: "cert" };
    await world.ambit(["export", "--otlp", endpoint], { env });
    expect([proxy.tunnels, seqsOf(collector)]).toEqual([[new URL(endpoint).host], [1]]);
  });

  it("does not come back sooner than a collector asks", async () => {
    const [world, collector] = [testWorld(), await testReceiver()];
    appendRecords(world.state, 1);
    Object.assign(collector, { status: 429, headers: { "retry-after": "30" } });
    const { stderr } = await world.ambit(["export", "--otlp", collector.url]);
    expect([stderr, collector.requests.length]).toEqual([expect.stringMatching(/429.*30 s/), 1]);
  });

  it("splits a batch that is rejected, and shortens a record that is", async () => {
    const [world, collector] = [testWorld(), await testReceiver()];
    appendRecords(world.state, 9);
    await world.ambit(["export", "--otlp", collector.url]);
    const [{ body }] = collector.requests.splice(0);
    const isWhole = (text) => /"ambit.seq","value":{"intValue":5}/.test(text) && !text.includes("truncated");
    collector.status = (text) => (text.length > body.length / 2 ? 413 : isWhole(text) ? 400 : 200);
    expect((await world.ambit(["export", "--otlp", collector.url, "--restart"])).status).toBe(0);
    expect(seqsOf(collector)).toEqual(upTo(9));
    expect(collector.accepted().filter((request) => request.body.includes("truncated"))).toHaveLength(1);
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

describeWith("openssl", hasProgram("openssl"), "ambit export --otlp over TLS", () => {
  it("trusts the authority and shows the certificate that the standard variables name", async () => {
    const world = testWorld();
    const make =
      "req -x509 -newkey rsa:2048 -nodes -keyout key -out cert -subj /CN=a -addext subjectAltName=IP:127.0.0.1";
    execFileSync("openssl", make.split(" "), { cwd: world.project, stdio: "ignore" });
    const [key, cert] = [world.read("key"), world.read("cert")];
    const collector = await testReceiver({ key, cert, ca: cert, requestCert: true });
    appendRecords(world.state, 1);
    const status = async (env) => (await world.ambit(["export", "--otlp", collector.url], { env })).status;
    const client = { OTEL_EXPORTER_OTLP_CLIENT_CERTIFICATE: "cert", OTEL_EXPORTER_OTLP_CLIENT_KEY: "key" };
    expect([await status(client), await status({ ...client, OTEL_EXPORTER_OTLP_CERTIFICATE: "cert" })]).toEqual([1, 0]);
    expect(seqsOf(collector)).toEqual([1]);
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
