import { gzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { testListener } from "../../../test/sandbox/support.ts";
import { guardIn, recordsIn } from "../../../test/support/guard.ts";
import { testWorld } from "../../../test/support/world.ts";
import { readyTools } from "../../doors/frameworks/tools.ts";
import { requestTo } from "../policy/request-readings.ts";
import { ServedPorts } from "../sandbox/served-ports.ts";
import { isForMethod, maySend, tokensAt } from "./tokens.ts";

const VALUE = "decoy/value+7c41e0";

async function scene(rule = {}, use = {}) {
  const other = await testListener();
  const own = await testListener(undefined, async (request, response) => {
    const { url, headers } = request;
    const text = JSON.stringify({ url, headers, body: `${Buffer.concat(await request.toArray())}` });
    own.got = JSON.parse(text);
    if (url === "/away") response.writeHead(307, { location: `${at(other)}/?t=${encodeURIComponent(VALUE)}` }).end();
    else if (url === "/moved") response.writeHead(307, { location: "/admin" }).end();
    else if (url === "/zstd") response.writeHead(200, { "content-encoding": "zstd" }).end(text);
    else response.writeHead(200, { "content-encoding": "gzip", "x-seen": VALUE }).end(gzipSync(text));
  });
  const at = ({ port }) => `http://127.0.0.1:${port}`;
  const network = [{ match: `127.0.0.1:${own.port}`, ...rule }, `127.0.0.1:${other.port}`];
  const secrets = { API: { hosts: [`127.0.0.1:${own.port}`], ...use } };
  const world = testWorld({ policy: { version: 1, allow: { network }, secrets } });
  const guard = await guardIn(world, { env: { ...world.env, API: VALUE } });
  return { own, other, world, guard, url: at(own), otherUrl: at(other), standIn: guard.standIn("API") };
}

test("guard.fetch puts a value into the URL, headers and logins, not the body, and takes it out of the answer", async () => {
  const { own, world, guard, url, standIn } = await scene();
  const headers = { "x-api": standIn, authorization: `Basic ${btoa(`me:${standIn}`)}` };
  const response = await guard.fetch(`${url}/?t=${standIn}`, { method: "POST", headers, body: standIn });
  expect(own.got).toMatchObject({
    url: `/?t=${encodeURIComponent(VALUE)}`,
    headers: { "x-api": VALUE, authorization: `Basic ${btoa(`me:${VALUE}`)}` },
    body: standIn,
  });
  expect([response.clone().url, response.status]).toEqual([`${url}/?t=${standIn}`, 200]);
  expect(response.headers.get("x-seen")).toBe(standIn);
  expect(await response.json()).toMatchObject({ url: `/?t=${standIn}`, headers });
  expect(await recordsIn(world)).toMatchObject([{ details: { method: "POST" } }]);
  expect(() => guard.standIn("OTHER")).toThrow("OTHER has no stand-in");
  await expect(guard.fetch(`${url}/zstd`)).rejects.toThrow("fetch failed");
});

test.each([
  [{}, { authorization: `Bearer ${VALUE}` }],
  [{ header: "X-Api-Key" }, { "x-api-key": VALUE }],
])("with %j the ready fetch tool adds the token, which the model and other hosts never see", async (use, sent) => {
  const { own, other, world, guard, url, otherUrl } = await scene({ methods: ["GET"] }, use);
  const tools = readyTools(guard);
  expect(await tools.fetch.execute({ url })).toMatch(/^HTTP 200.*ambit-stand-in/s);
  expect(own.got.headers).toMatchObject(sent);
  await tools.fetch.execute({ url: otherUrl });
  expect(JSON.stringify(other.seen.requests[0].headers)).not.toMatch(/stand-in|7c41e0/);
  await expect(guard.fetch(url, { method: "DELETE" })).rejects.toThrow("DELETE");
  const recorded = (await recordsIn(world)).map(({ result, details }) => `${details.method} ${result}`);
  expect(recorded).toEqual(["GET allowed", "GET allowed", "DELETE denied"]);
});

test("no other host, redirect or record gets it", async () => {
  const { other, world, guard, url, otherUrl, standIn } = await scene();
  for (const target of [`${url}/away`, `${otherUrl}/?t=${standIn}`])
    await guard.fetch(target, { headers: { "x-api": standIn } });
  expect(other.seen.requests.map(({ url, headers }) => [url, headers["x-api"]])).toEqual(
    Array(2).fill([`/?t=${standIn}`, standIn]),
  );
  expect(JSON.stringify(await recordsIn(world))).not.toContain("7c41e0");
});

test("nor does a port that is forwarded into a sandbox", async () => {
  const { own, world, guard, url, standIn } = await scene();
  const served = new ServedPorts(world.state);
  served.announce("/another/project", [own.port]);
  await (await guard.fetch(`${url}/${standIn}`)).text();
  served.announce("/another/project", undefined);
  await guard.fetch(`${url}/${standIn}`);
  const [first, second] = own.seen.requests;
  expect([first.url, second.url]).toEqual([`/${standIn}`, `/${encodeURIComponent(VALUE)}`]);
  expect(second.socket).not.toBe(first.socket);
});

test("guard.fetch keeps methods and paths on each redirect, and sends the path that it decided", async () => {
  const { own, guard, url } = await scene({ methods: ["GET"], paths: ["/moved", "/open"] });
  const refused = [["/moved"], ["/open", { method: "PUT" }], ["/open", { headers: { "X-HTTP-Method": "PUT" } }]];
  for (const [path, init] of refused) await expect(guard.fetch(url + path, init)).rejects.toThrow("open only to GET");
  await guard.fetch(`${url}/x/../%6Fpen`);
  expect(own.seen.requests.map((request) => request.url)).toEqual(["/moved", "/open"]);
});

test.each([
  ["api.test", "https://api.test", true],
  ["api.test", "http://api.test", false],
  ["api.test", "https://api.test:8443", false],
  ["api.test", "https://x.api.test", false],
  ["*.api.test", "https://x.api.test.", true],
  ["*.api.test", "https://xapi.test", false],
  ["api.test:8080", "http://api.test:8080", true],
  ["api.test:443", "http://api.test:443", false],
  ["api.test:*", "http://api.test:8080", false],
  ["localhost", "http://localhost", true],
  ["localhost", "http://x.localhost", false],
])("a token for %s is sent to %s: %s", (host, origin, expected) => {
  const url = new URL(origin);
  const port = Number(url.port || (url.protocol === "http:" ? 80 : 443));
  const secret = { name: "A", value: "v", standIn: "s", hosts: [host] };
  const tokens = tokensAt([secret], { host: url.hostname.replace(/\.$/, ""), port });
  expect(tokens.some((token) => maySend(token, url))).toBe(expected);
});

test.each([
  ["GET", [], true],
  ["PUT", [], false],
  ["GET", [["X-HTTP-Method-Override", "PUT"]], false],
])("a registry's token goes with %s %j: %s", (method, headers, expected) => {
  const token = { name: "A", value: "v", standIn: "s", hosts: ["r.test"], methods: ["GET", "HEAD"] };
  expect(isForMethod(token, requestTo("https://r.test/a", method, headers))).toBe(expected);
});
