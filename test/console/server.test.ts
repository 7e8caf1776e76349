import { once } from "node:events";
import { readdirSync, readFileSync, statSync } from "node:fs";
import { request } from "node:http";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { describe, expect, test } from "vitest";
import { queueAsker } from "../../src/core/approvals/queue.ts";
import { Review } from "../../src/ui/review/review.ts";
import { startConsole } from "../support/console.ts";
import { testPipeline } from "../support/pipeline.ts";
import { testReceiver } from "../support/receiver.ts";
import { testWorld } from "../support/world.ts";

const POLICY = { version: 1, otherwise: "ask", allow: { read: ["."] } };
const ticketOf = (url) => url.split("#ticket=")[1];

async function send(port, path, { secret = "", body = "{}", method = "POST", headers = {} } = {}) {
  const all = { origin: `http://127.0.0.1:${port}`, authorization: `Bearer ${secret}`, ...headers };
  const given = Object.fromEntries(Object.entries(all).filter(([, value]) => value !== undefined));
  const sent = request({ host: "127.0.0.1", port, path, method, headers: given, agent: false });
  const [response] = await once(sent.end(method === "POST" ? body : undefined), "response");
  return { status: response.statusCode, headers: response.headers, text: await text(response) };
}

/** A console with one request waiting, and a token for it. */
async function served() {
  const { world, pipeline } = await testPipeline(POLICY, { files: { "a.txt": "a" } });
  await pipeline.admit({ op: "delete", target: "a.txt" }, { ask: queueAsker(world.state) }).catch(() => {});
  const { url, port, ...running } = await startConsole(world);
  const { token } = JSON.parse((await send(port, "/api/enter", { secret: ticketOf(url) })).text);
  const waiting = () => new Review(world.env).waiting();
  const [{ id, time }] = await waiting();
  const post = (name, options = {}) => send(port, `/api/${name}`, { secret: token, ...options });
  const approve = (options = {}) => post("approve", { body: JSON.stringify({ id, time }), ...options });
  return { world, url, port, token, id, time, post, approve, waiting, ...running };
}

describe("who is answered", () => {
  test("only a token opens the API: not a guess, a cookie, a spent link or an unspent one", async () => {
    const { world, url, token, post, approve, waiting } = await served();
    const unspent = ticketOf(JSON.parse((await world.ambit(["console", "--json"])).stdout).url);
    const refused = [
      await approve({ secret: "guess" }),
      await approve({ headers: { authorization: undefined, cookie: `token=${token}` } }),
      await approve({ secret: ticketOf(url) }),
      await approve({ secret: unspent }),
      await post("enter", { secret: ticketOf(url) }),
      await post("overview", { secret: "" }),
      await post("timeline", { secret: "" }),
    ];
    expect(refused.map(({ status }) => status)).toEqual(Array(7).fill(401));
    expect(await waiting()).toHaveLength(1);
    expect([(await approve()).status, await waiting()]).toEqual([200, []]);
  });

  test("another Host or Origin is refused even with the token", async () => {
    const { port, approve, waiting } = await served();
    const foreign = [
      { host: `rebound.example:${port}`, origin: `http://rebound.example:${port}` },
      { host: `rebound.example:${port}` },
      { origin: "https://example.com" },
      { origin: `http://127.0.0.1:${port - 1}` },
      { origin: "null" },
      { origin: undefined },
    ];
    for (const headers of foreign) expect([headers, (await approve({ headers })).status]).toEqual([headers, 403]);
    const visit = { method: "GET", headers: { host: `rebound.example:${port}`, origin: undefined } };
    expect((await send(port, "/", visit)).status).toBe(403);
    expect(await waiting()).toHaveLength(1);

    const headers = { host: `localhost:${port}`, origin: `http://localhost:${port}` };
    expect((await approve({ headers })).status).toBe(200);
  });

  test("it listens on loopback, under a strict policy, and leaves no secret in a file, a page or its arguments", async () => {
    const { world, port, token, child } = await served();
    const unspent = ticketOf(JSON.parse((await world.ambit(["console", "--json"])).stdout).url);
    const page = await send(port, "/", { method: "GET", headers: { origin: undefined } });
    expect(page.headers["content-security-policy"]).toMatch(
      /^default-src 'none'; script-src 'self';.*frame-ancestors 'none'/,
    );
    expect(page.headers).not.toHaveProperty("set-cookie");
    expect(page.headers["cache-control"]).toBe("no-store");

    const paths = readdirSync(world.root, { recursive: true }).map((name) => join(world.root, name));
    const contents = paths.filter((path) => statSync(path).isFile()).map((path) => readFileSync(path, "utf8"));
    const shown = [...paths, ...contents, page.text, ...child.spawnargs].join("\n");
    expect([token, unspent].filter((secret) => shown.includes(secret))).toEqual([]);

    if (process.platform !== "linux") return;
    const listener = `0100007F:${port.toString(16).toUpperCase().padStart(4, "0")} 00000000:0000 0A`;
    expect(readFileSync("/proc/net/tcp", "utf8")).toContain(listener);
  });

  test("bad input gets a message, and a yes is bound to the request that was shown", async () => {
    const { id, time, post, approve, waiting } = await served();
    const answers = [
      await approve({ body: "{" }),
      await approve({ body: JSON.stringify({ id }) }),
      await post("timeline", { body: JSON.stringify({ period: "1 hour", rows: 1e9 }) }),
      await approve({ body: JSON.stringify({ id, time: time - 1 }) }),
      await approve({ body: "", headers: { "content-length": 3_000_000 } }),
    ];
    expect(answers.map(({ status, text }) => [status, JSON.parse(text).error])).toEqual([
      [400, expect.stringContaining("Invalid JSON")],
      [400, expect.stringContaining("time")],
      [400, expect.stringContaining("rows")],
      [409, expect.stringContaining("no longer waits")],
      [413, expect.stringContaining("2 MB")],
    ]);
    expect(await waiting()).toHaveLength(1);
    expect((await approve({ headers: { "transfer-encoding": "chunked" } })).status).toBe(200);
  });
});

describe("the command", () => {
  test("a second run gives a link for its own policy, and ambit stop ends the first", async () => {
    const { world, port, exited } = await served();
    world.write("other.yaml", "version: 1\ndeny: { read: [a.txt] }");
    const second = JSON.parse((await world.ambit(["console", "--json", "--policy", "other.yaml"])).stdout);
    const { token } = JSON.parse((await send(port, "/api/enter", { secret: ticketOf(second.url) })).text);
    const tried = await send(port, "/api/check", { secret: token, body: '{"op":"read","target":"a.txt"}' });
    expect(JSON.parse(tried.text).decision.verdict).toBe("deny");

    expect((await world.ambit(["stop"])).stdout).toContain("console");
    expect(await exited).toEqual([0, null]);
  });

  test("it starts again after kill -9, and the old link is worthless", async () => {
    const world = testWorld();
    const first = await startConsole(world, []);
    first.child.kill("SIGKILL");
    await first.exited;
    const { port, url } = await startConsole(world, []);
    expect((await send(port, "/api/enter", { secret: ticketOf(first.url) })).status).toBe(401);
    expect((await send(port, "/api/enter", { secret: ticketOf(url) })).status).toBe(200);
  });

  test("a port that is wrong or taken is named", async () => {
    const [world, { url }] = [testWorld(), await testReceiver()];
    const runs = [
      await world.ambit(["console", "--port", "http"]),
      await world.ambit(["console", "--port", new URL(url).port]),
    ];
    expect(runs.map(({ status, stderr }) => [status, stderr])).toEqual([
      [2, expect.stringContaining("is not a port")],
      [1, expect.stringContaining("is in use")],
    ]);
  });

  test("an agent cannot run it", async () => {
    const { verdict } = await testPipeline({ version: 1, extends: ["coding"] });
    expect([verdict("shell ambit console"), verdict("shell ambit log")]).toEqual(["deny", "allow"]);
  });
});
