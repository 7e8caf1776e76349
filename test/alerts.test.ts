import { execFile } from "node:child_process";
import { createHmac } from "node:crypto";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { Alerts } from "../src/core/alerts/alerts.ts";
import { Outbox } from "../src/core/alerts/outbox.ts";
import { isInBackground, stopBackground } from "../src/core/state/background.ts";
import { createGuard } from "../src/doors/library/guard.ts";
import { docExamples } from "./support/docs.ts";
import { describeWith } from "./support/needs.ts";
import { eventually, testReceiver } from "./support/receiver.ts";
import { recordOf, writerScript } from "./support/records.ts";
import { freePort, hasRsyslog, testRsyslog } from "./support/rsyslog.ts";
import { SECRET, testWorld } from "./support/world.ts";

const refusal = (fields = {}) => recordOf({ result: "denied", verdict: "deny", ...fields });

function alertWorld() {
  const world = testWorld();
  onTestFinished(() => stopBackground(world.state));
  const tell = (settings, records) => {
    const alerts = new Alerts(world.state, settings, world.env);
    for (const record of records) alerts.notify(record);
    return alerts.close();
  };
  return { ...world, tell };
}

describe("a webhook", () => {
  it("is told of a refusal, without its secrets, under a signature that the manual's code accepts", async () => {
    const [world, hook] = [alertWorld(), await testReceiver()];
    const others = [recordOf(), recordOf({ result: "confirmed" }), refusal({ details: { pending: true } })];
    await world.tell([{ webhook: hook.url }], [...others, refusal({ op: "shell", target: `TOKEN=${SECRET} deploy` })]);
    await eventually(() => expect(hook.requests).toHaveLength(1));
    const [{ headers, body, json }] = hook.requests;
    expect(json).toMatchObject({
      version: 1,
      count: 1,
      events: [{ agent: "build-01", op: "shell", result: "denied" }],
    });
    expect(json.text).toContain('[DENIED] ShellCommand("TOKEN=[redacted] deploy")');
    expect(body).not.toContain(SECRET);

    world.write("receiver.mjs", docExamples("docs/alerts.md", "js")[0]);
    const { isFromAmbit } = await import(world.path("receiver.mjs"));
    const secret = readFileSync(join(world.state, "keys/webhook.key"), "utf8");
    expect([isFromAmbit(headers, body, secret), isFromAmbit(headers, `${body} `, secret)]).toEqual([true, false]);
    await eventually(() => expect(isInBackground(world.state, "courier")).toBe(false));
    expect(Outbox.all(world.state)).toEqual([]);
  });

  it("is reached through the user's proxy, and is told what a tool touched without its secrets", async () => {
    const [world, proxy, hook] = [alertWorld(), await testReceiver(), await testReceiver()];
    // The hook's own address, in a spelling that is not exempt from proxies.
    const webhook = hook.url.replace("127.0.0.1", "[::ffff:7f00:1]");
    const alerts = new Alerts(world.state, [{ webhook }], { ...world.env, http_proxy: proxy.url });
    const effects = [{ op: "spawn", target: `deploy --token ${SECRET}`, verdict: "deny", rule: "otherwise" }];
    alerts.notify(refusal({ op: "tool", target: "ship", details: { effects } }));
    await alerts.close();
    await eventually(() => expect(proxy.requests).toHaveLength(1));
    expect([proxy.requests[0].path, hook.requests]).toEqual([`${webhook}/`, []]);
    expect(proxy.requests[0].json.text).toContain('ToolCall("ship") spawn="deploy --token [redacted]"');
  });

  it("is waited for only briefly by a guard that closes", async () => {
    const [world, hook] = [alertWorld(), await testReceiver()];
    hook.status = 0;
    const alerts = new Alerts(world.state, [{ webhook: hook.url }], world.env);
    alerts.notify(refusal());
    await alerts.drain();
    expect(Outbox.all(world.state).map((outbox) => outbox.isUntried())).toEqual([true]);
  });

  it("takes a secret from a file as an editor saves it, and credentials from its URL", async () => {
    const [world, hook] = [alertWorld(), await testReceiver()];
    world.write("~/hook-secret", "\ufeffshared\r\n");
    await world.tell([{ webhook: hook.url.replace("//", "//me:p%40ss@"), secretFile: "~/hook-secret" }], [refusal()]);
    await eventually(() => expect(hook.requests).toHaveLength(1));
    const [{ headers, body }] = hook.requests;
    const hmac = createHmac("sha256", "shared").update(
      `${headers["webhook-id"]}.${headers["webhook-timestamp"]}.${body}`,
    );
    expect(headers["webhook-signature"]).toBe(`v1,${hmac.digest("base64")}`);
    expect(headers.authorization).toBe(`Basic ${btoa("me:p@ss")}`);
  });

  it("gets Slack's form, in which an agent's text is only text", async () => {
    const [world, hook] = [alertWorld(), await testReceiver()];
    await world.tell([{ webhook: hook.url, format: "slack" }], [refusal({ target: "<!channel>" })]);
    await eventually(() => expect(hook.requests).toHaveLength(1));
    expect(hook.requests[0].json).toMatchObject({ text: expect.stringContaining("&lt;!channel&gt;"), mrkdwn: false });
  });

  it("gets a storm as one short message, once though two layers name it", async () => {
    const [world, hook] = [alertWorld(), await testReceiver()];
    await world.tell([{ webhook: hook.url }, { webhook: hook.url, on: ["denied"] }], Array(2000).fill(refusal()));
    await eventually(() => expect(hook.requests.length).toBeGreaterThan(0));
    await eventually(() => expect(Outbox.all(world.state)).toEqual([]));
    expect(hook.requests.map(({ json }) => [json.counts, json.events.length])).toEqual([[{ denied: 2000 }, 10]]);
  });

  it("gets the same message after an outage and a restart", async () => {
    const [world, hook] = [alertWorld(), await testReceiver()];
    hook.status = 503;
    await world.tell([{ webhook: hook.url }], [refusal()]);
    await eventually(() => expect(hook.requests.length).toBeGreaterThan(1));
    expect(Outbox.all(world.state)[0].backlog().problem).toContain("answered 503");
    await stopBackground(world.state);
    hook.status = 200;
    await world.tell([{ webhook: hook.url }], []);
    await eventually(() => expect(hook.accepted()).toHaveLength(1));
    expect(hook.accepted()[0].body).toBe(hook.requests[0].body);
  });

  it("that rejects a message is told its totals, and gets later alerts although it rejects those too", async () => {
    const [world, hook] = [alertWorld(), await testReceiver()];
    const tell = (target) => world.tell([{ webhook: hook.url }], [refusal({ target })]);
    hook.status = 400;
    await tell("lost");
    await eventually(() => expect(Outbox.undelivered(world.state)).toMatchObject([{ count: 1 }]));
    await eventually(() => expect([Outbox.all(world.state), hook.requests.length]).toEqual([[], 2]));
    expect(Outbox.undelivered(world.state)[0].problem).toMatch(/answered 400, so the message was dropped/);
    hook.status = (body) => (body.includes("filtered") ? 403 : 200);
    await tell("filtered");
    await eventually(() => expect(hook.accepted()).toMatchObject([{ json: { counts: { denied: 1 }, events: [] } }]));
    await eventually(() => expect(Outbox.undelivered(world.state)).toEqual([]));
  });

  it.each(["", "process.exit(0)"])("that hangs holds up neither the process nor another: %j", async (ending) => {
    const [world, hanging, live] = [alertWorld(), await testReceiver(), await testReceiver()];
    hanging.status = 0;
    const settings = JSON.stringify([{ webhook: hanging.url }, { webhook: live.url }]);
    const code = `new Alerts(state, ${settings}).notify(record({ result: "denied", time: new Date().toISOString() })); ${ending}`;
    await promisify(execFile)(process.execPath, [writerScript(world, code)], { env: world.env });
    await eventually(() => expect([hanging.requests.length, live.requests.length]).toEqual([1, 1]));
  });
});

it("gives a command the message on standard input, for the events that it asked for", async () => {
  const world = alertWorld();
  const settings = [{ on: ["verify-failed"], command: ["tee", "~/told.json"] }];
  const alerts = new Alerts(world.state, settings, world.env);
  alerts.notify(refusal());
  alerts.raise("verify-failed", { text: "2 probes breached" });
  await alerts.close();
  const told = await eventually(() => JSON.parse(world.read("~/told.json")));
  expect(told.events).toMatchObject([{ event: "verify-failed", text: "2 probes breached" }]);
});

describeWith("rsyslog", hasRsyslog, "syslog", () => {
  it.each(["udp", "tcp"])("is told over %s", async (protocol) => {
    const [world, port] = [alertWorld(), await freePort()];
    const messages = await testRsyslog(world, port);
    await world.tell([{ syslog: `${protocol}://127.0.0.1:${port}` }], [refusal()]);
    const text = expect.stringMatching(/1 denied \| .*\[DENIED\] FileDelete/);
    await eventually(() => expect(messages()).toEqual([{ severity: "warning", kind: "alert", text }]));
  });
});

describe("a freeze", () => {
  const settings = [{ freeze: { after: 3, seconds: 60 } }];
  const isFrozen = (world, agent = "build-01") => new Alerts(world.state, settings).freezeOf([agent]) !== undefined;

  it("follows a burst of refusals from any process, is told once, and lasts until a person lifts it", async () => {
    const [world, hook] = [alertWorld(), await testReceiver()];
    const told = [...settings, { on: ["frozen"], webhook: hook.url }];
    await world.tell(told, [refusal(), refusal(), refusal({ agent: "../b" }), refusal({ details: { pending: true } })]);
    expect(isFrozen(world)).toBe(false);
    await world.tell(told, [refusal(), refusal()]);
    expect([isFrozen(world), isFrozen(world, "../b")]).toEqual([true, false]);
    await eventually(() => expect(hook.requests.map(({ json }) => json.counts)).toEqual([{ frozen: 1 }]));

    expect((await world.ambit(["unfreeze"])).stdout).toMatch(/build-01 .*3 refused within 60 s/);
    expect(await world.ambit(["unfreeze", "build-1"])).toMatchObject({
      status: 1,
      stderr: expect.stringContaining("build-01"),
    });
    expect(isFrozen(world)).toBe(true);
    expect((await world.ambit(["unfreeze", "build-01"])).status).toBe(0);
    await world.tell(settings, [refusal()]);
    expect(isFrozen(world)).toBe(false);
  });

  it("makes a guard refuse what its policy allows", async () => {
    const world = alertWorld();
    const policy = { version: 1, allow: { write: ["notes"] }, alerts: settings };
    const guard = await createGuard({ policy, cwd: world.project, env: world.env, agent: "build-01" });
    onTestFinished(() => guard.close());
    for (const name of "abc") await expect(guard.fs.writeFile(name, "")).rejects.toThrow(/No rule/);
    await expect(guard.fs.writeFile("notes", "")).rejects.toThrow(/frozen/);
    await world.ambit(["unfreeze", "--all"]);
    await guard.fs.writeFile("notes", "thawed");
    expect(world.read("notes")).toBe("thawed");
  });

  it("does not follow refusals that are far apart", async () => {
    const world = alertWorld();
    vi.useFakeTimers({ toFake: ["Date"] });
    onTestFinished(() => void vi.useRealTimers());
    for (let turn = 0; turn < 9; turn++) {
      await world.tell(settings, [refusal()]);
      vi.advanceTimersByTime(31_000);
    }
    expect(isFrozen(world)).toBe(false);
  });
});
