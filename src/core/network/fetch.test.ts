import dns from "node:dns";
import { Agent } from "undici";
import { afterEach, expect, test, vi } from "vitest";
import { guardIn, recordsIn, testListener } from "../../../test/support/guard.ts";
import { testWorld } from "../../../test/support/world.ts";
import { AmbitDenied } from "../model/errors.ts";

afterEach(() => vi.restoreAllMocks());

async function fetching(rules, options = {}) {
  const world = testWorld({ policy: { version: 1, ...rules } });
  return { world, fetch: (await guardIn(world, options)).fetch };
}

/** Stands in for the resolver, so that no name leaves the machine. The last answer repeats; none is a failure. */
function answering(...addresses) {
  return vi.spyOn(dns, "lookup").mockImplementation((_host, _options, done) => {
    const address = addresses.length > 1 ? addresses.shift() : addresses[0];
    if (address) done(null, [{ address, family: 4 }]);
    else done(Object.assign(new Error("not found"), { code: "ENOTFOUND" }));
  });
}

test("a granted host answers as it does to fetch, over one connection", async () => {
  const server = await testListener();
  const { world, fetch } = await fetching({ allow: { network: [server.host] } });
  const response = await fetch(new URL("/a?b", server.url));
  expect(response).toBeInstanceOf(Response);
  expect([response.status, response.url, await response.text()]).toEqual([200, `${server.url}/a?b`, "hello"]);
  const request = new Request(server.url, { method: "PUT", body: "sent", headers: { "x-note": "1" } });
  for (const args of [[request.clone()], [server.url, request]]) {
    await new Promise(setImmediate);
    await (await fetch(...args)).text();
    expect(server.requests.at(-1)).toMatchObject({ method: "PUT", body: "sent", headers: { "x-note": "1" } });
  }
  expect(server.connections).toBe(1);
  expect((await recordsIn(world)).map(({ op, result }) => `${op} ${result}`)).toEqual(Array(3).fill("network allowed"));
});

test("another port is refused however it is reached, and is never connected to", async () => {
  const [granted, other] = [await testListener(), await testListener()];
  const { fetch } = await fetching({ allow: { network: [granted.host] } });
  const dispatcher = new Agent();
  for (const [url, init] of [
    [other.url],
    [`http://${granted.host}@${other.host}/`],
    [`http://0x7f.1:${other.port}/`],
    [other.url, { headers: { host: granted.host } }],
    [`${granted.url}/to?${other.url}`],
    [`${granted.url}/to?/to?${other.url}`, { dispatcher }],
    [new Request(`${granted.url}/to?${other.url}`, { dispatcher })],
  ]) {
    await expect(fetch(url, init)).rejects.toThrow(AmbitDenied);
  }
  expect(other.connections).toBe(0);
  expect(await (await globalThis.fetch(`${granted.url}/to?${other.url}`)).text()).toBe("hello");
  expect(other.requests).toHaveLength(1);
});

test("a Host header cannot pick another site at a granted address", async () => {
  const server = await testListener();
  const { fetch } = await fetching({ allow: { network: [server.host] } });
  await fetch(server.url, { headers: { Host: "other.test" } });
  expect(server.requests[0].headers.host).toBe(server.host);
});

test("credentials follow a redirect within an origin, and not across origins or back", async () => {
  const [first, second] = [await testListener(), await testListener()];
  const { fetch } = await fetching({ allow: { network: [first.host, second.host] } });
  const headers = { authorization: "a", cookie: "b", "x-api-key": "c", "x-note": "d" };
  const response = await fetch(`${first.url}/to?/to?${second.url}/to?${first.url}/end`, {
    method: "POST",
    body: "x",
    headers,
  });
  expect([response.redirected, response.url]).toEqual([true, `${first.url}/end`]);
  const sent = (request) => Object.keys(headers).filter((name) => name in request.headers);
  expect(sent(first.requests[1])).toEqual(Object.keys(headers));
  expect([second.requests[0], first.requests[2]].map(sent)).toEqual([["x-note"], ["x-note"]]);
});

test("a redirect that is not followed is not decided", async () => {
  const [granted, other] = [await testListener(), await testListener()];
  const { fetch } = await fetching({ allow: { network: [granted.host] } });
  expect((await fetch(`${granted.url}/to?${other.url}`, { redirect: "manual" })).status).toBe(307);
});

test("a name that is refused, or that a person turns down, is never looked up", async () => {
  const lookUp = answering("127.0.0.1");
  const { fetch } = await fetching(
    { allow: { network: ["a.test"] }, ask: { network: ["b.test"] } },
    { confirm: () => false },
  );
  await expect(fetch("http://secret.c.test/")).rejects.toThrow(AmbitDenied);
  await expect(fetch("http://b.test/")).rejects.toThrow(AmbitDenied);
  expect(lookUp).not.toHaveBeenCalled();
});

test("a granted name that leads to loopback needs that address granted too", async () => {
  const server = await testListener();
  answering("127.0.0.1");
  const name = `a.test:${server.port}`;
  await expect((await fetching({ allow: { network: [name] } })).fetch(`http://${name}`)).rejects.toThrow(AmbitDenied);
  expect(server.connections).toBe(0);
  await (await fetching({ allow: { network: [name, server.host] } })).fetch(`http://${name}`);
  expect(server.requests[0].headers.host).toBe(name);
});

test("a name is looked up once, and a later answer is decided before it is used", async () => {
  const server = await testListener();
  const lookUp = answering("127.0.0.1", "127.0.0.2");
  const clock = vi.spyOn(performance, "now").mockReturnValue(0);
  const name = `a.test:${server.port}`;
  const { fetch } = await fetching({ allow: { network: [name, server.host] } });
  await Promise.all([await fetch(`http://${name}/to?/`), fetch(`http://${name}`), fetch(`http://${name}`)]);
  expect([lookUp.mock.calls.length, server.requests.length]).toEqual([1, 4]);
  clock.mockReturnValue(60_000);
  await expect(fetch(`http://${name}`)).rejects.toThrow(AmbitDenied);
  expect(server.requests).toHaveLength(4);
});

test("one question and one record cover one request", async () => {
  const server = await testListener();
  const confirm = vi.fn().mockReturnValueOnce(true).mockReturnValue(false);
  const { world, fetch } = await fetching({ ask: { network: [`localhost:${server.port}`] } }, { confirm });
  await fetch(`http://localhost:${server.port}`);
  await expect(fetch(`http://localhost:${server.port}`)).rejects.toThrow(AmbitDenied);
  expect((await recordsIn(world)).map(({ result }) => result)).toEqual(["confirmed", "denied"]);
  expect(server.requests).toHaveLength(1);
});

test.each(["file:///decoy", "data:,x", "ftp://a.test/", "ws://a.test/"])("%s is refused and recorded", async (url) => {
  const { world, fetch } = await fetching({ allow: { network: ["*"] } });
  await expect(fetch(url)).rejects.toThrow(AmbitDenied);
  expect(await recordsIn(world)).toMatchObject([{ op: "network", result: "denied" }]);
});

test("failures look like those of fetch", async () => {
  const server = await testListener();
  const { fetch } = await fetching({ allow: { network: [server.host, "a.test"] } });
  answering();
  await expect(fetch("http://a.test")).rejects.toMatchObject({ name: "TypeError", cause: { code: "ENOTFOUND" } });
  await expect(fetch("no url")).rejects.toThrow(TypeError);
  await expect(fetch(`${server.url}/never`, { signal: AbortSignal.timeout(50) })).rejects.toMatchObject({
    name: "TimeoutError",
  });
});
