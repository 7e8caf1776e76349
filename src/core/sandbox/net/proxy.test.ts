import dns from "node:dns";
import { readFileSync } from "node:fs";
import { createServer } from "node:https";
import { connect } from "node:net";
import fc from "fast-check";
import { expect, onTestFinished, test, vi } from "vitest";
import { testCommands } from "../../../../test/sandbox/commands.ts";
import { CODING, describeSupervised, freePort, testListener } from "../../../../test/sandbox/support.ts";
import { selfSigned } from "../../../../test/support/certificate.ts";
import { describeWith, hasProgram, needPrograms } from "../../../../test/support/needs.ts";
import { testWorld } from "../../../../test/support/world.ts";
import { latestRecords } from "../../audit/read.ts";
import { upstreamFor } from "../../os/proxy-variables.ts";
import { Egress } from "./egress.ts";
import { EgressProxy } from "./proxy.ts";

const granting = (...network) => ({ ...CODING, allow: { network } });
const networkRecords = ({ state }) => latestRecords(state, { op: "network" }, 100).map(({ result }) => result);

/** An HTTPS server with a certificate of its own, which serves the files of a folder. */
async function secureServer(world) {
  const server = createServer(selfSigned(world), ({ url }, response) => {
    const name = `.${url.split("?")[0].replace(/\/$/, "/index.html")}`;
    if (world.exists(name))
      response.writeHead(200, { "content-type": "text/html" }).end(readFileSync(world.path(name)));
    else response.writeHead(404).end();
  });
  await new Promise((done) => server.listen(0, "127.0.0.1", done));
  onTestFinished(() => server.close().closeAllConnections());
  return server.address().port;
}

describeSupervised("the way out of the sandbox", () => {
  test("leads to a granted port and to no other, with a record and a reason", async () => {
    needPrograms("curl");
    const [open, closed] = [await testListener(), await testListener()];
    const { script, world } = await testCommands({ policy: granting(`localhost:${open.port}`) });
    const { stdout, stderr } = await script(
      `no_proxy= NO_PROXY=; curl -s -H 'Host: other' localhost:${open.port}/a; curl -sf localhost:${closed.port}; curl -sp localhost:${closed.port}`,
    );
    expect([stdout, closed.seen.connections]).toEqual(["reached", 0]);
    expect(open.seen.requests[0].headers).toMatchObject({ host: `localhost:${open.port}` });
    expect(open.seen.requests[0].headers).not.toHaveProperty("proxy-authorization");
    expect(stderr).toContain(`ambit: A connection to localhost:${closed.port} was refused.`);
    expect(networkRecords(world).sort()).toEqual(["allowed", "denied", "denied"]);
  });

  test("takes a client that knows no proxy to a granted port of the loopback", async () => {
    needPrograms("curl");
    const { port } = await testListener();
    const { script, world } = await testCommands({ policy: granting(`127.0.0.1:${port}`) });
    expect((await script(`curl -s --noproxy '*' 127.0.0.1:${port}`)).stdout).toBe("reached");
    expect(networkRecords(world)).toEqual(["allowed"]);
  });

  test("asks once about a host, and the yes ends with the command", async () => {
    needPrograms("curl");
    const { port, seen } = await testListener();
    const answers = [true, false];
    const { script } = await testCommands({ confirm: () => answers.shift() });
    const twice = `curl -sf 127.0.0.1:${port} & curl -sf 127.0.0.1:${port}; wait`;
    expect((await script(twice)).stdout).toBe("reachedreached");
    expect((await script(twice)).stdout).toBe("");
    expect([answers, seen.connections]).toEqual([[], 2]);
  });

  test("lets a host pass that was approved with the command", async () => {
    needPrograms("curl");
    const { port } = await testListener();
    const answers = [true];
    const { commands } = await testCommands({ confirm: () => answers.shift() });
    expect((await commands.shell(`curl -s http://localhost:${port}/`)).stdout).toBe("reached");
  });

  test("fails at once, asking nobody, where nothing listens", async () => {
    needPrograms("curl");
    const { script, world } = await testCommands();
    expect((await script(`curl -s localhost:${await freePort()}`)).exitCode).not.toBe(0);
    expect(networkRecords(world)).toEqual([]);
  });

  describeWith("openssl and pip", hasProgram("openssl") && hasProgram("/usr/bin/pip3"), "over TLS", () => {
    test("serves curl, git, pip and Node's fetch", async () => {
      needPrograms("curl");
      const site = testWorld({
        git: true,
        files: { page: "secure", "simple/tool/index.html": '<a href="tool-1.2.tar.gz">tool</a>' },
      });
      site.git("update-server-info");
      const origin = `https://localhost:${await secureServer(site)}`;
      const env = Object.fromEntries(
        ["CURL_CA_BUNDLE", "GIT_SSL_CAINFO", "PIP_CERT", "NODE_EXTRA_CA_CERTS"].map((name) => [
          name,
          site.path("cert"),
        ]),
      );
      // Approved as they come, so that there is no door beside the proxy.
      const { script, world } = await testCommands({ env, confirm: () => true });
      const { stdout, stderr } = await script(
        `curl -sS ${origin}/page; git clone -q ${origin}/.git copy; /usr/bin/pip3 index versions -i ${origin}/simple tool | head -1
         node -e 'fetch("${origin}/page").then((answer) => answer.text()).then(console.log)'`,
      );
      expect(stdout, stderr).toBe("securetool (1.2)\nsecure\n");
      expect(world.read("copy/page")).toBe("secure");
    });
  });
});

/** The proxy alone, on the host's loopback. Gives a function that sends bytes with a command's login. */
async function bareProxy(options) {
  const { pipeline } = await testCommands(options);
  const proxy = new EgressProxy();
  const { login } = proxy.register(new Egress(pipeline, pipeline.env, {}));
  const { server, port } = await testListener();
  server.removeAllListeners("connection").on("connection", (socket) => proxy.accept(socket));
  const authorisation = `Proxy-Authorization: Basic ${btoa(login)}\r\n`;
  return (line, headers = authorisation) =>
    new Promise((done) => {
      let answer = "";
      const socket = connect(port, "127.0.0.1")
        .on("error", () => {})
        .on("close", () => done(answer));
      socket.on("data", (chunk) => (answer += chunk)).write(`${line} HTTP/1.1\r\nConnection: close\r\n${headers}\r\n`);
    });
}

test("wants a command's login", async () => {
  const { port, seen } = await testListener();
  const send = await bareProxy({ policy: granting(`127.0.0.1:${port}`) });
  expect(await send(`GET http://127.0.0.1:${port}/`, "")).toMatch(/^HTTP\/1.1 407/);
  expect(seen.connections).toBe(0);
  expect(await send(`GET http://127.0.0.1:${port}/`)).toContain("reached");
});

test("answers every malformed request with a refusal", async () => {
  const send = await bareProxy({ policy: { version: 1 } });
  const piece = fc.constantFrom(
    "http://",
    "//",
    "/",
    "a.invalid",
    "[",
    "]",
    ":",
    "@",
    "80",
    "99999",
    "%",
    "\\",
    "#",
    "*",
    "é",
    "ftp:",
  );
  await fc.assert(
    fc.asyncProperty(fc.constantFrom("GET", "CONNECT"), fc.array(piece, { maxLength: 6 }), async (method, pieces) => {
      expect(await send(`${method} ${pieces.join("")}`)).toMatch(/^HTTP\/1.1 (400|403|502)/);
    }),
    { seed: 4, numRuns: 150 },
  );
});

test("goes through the user's own proxy, with its login, and only for granted hosts", async () => {
  const upstream = await testListener(undefined, ({ url }, response) => response.end(`fetched ${url}`));
  upstream.server.on("connect", ({ url }, socket) => socket.end(`HTTP/1.1 200 OK\r\n\r\ntunnelled ${url}`));
  const named = `http://me:p%40ss@127.0.0.1:${upstream.port}`;
  const send = await bareProxy({ policy: granting("open.invalid"), env: { http_proxy: named, HTTPS_PROXY: named } });
  const lookUp = vi
    .spyOn(dns, "lookup")
    .mockImplementation((_host, _options, answer) => answer(new Error("no resolver")));
  onTestFinished(() => lookUp.mockRestore());
  expect(await send("GET http://open.invalid/a")).toContain("fetched http://open.invalid/a");
  expect(await send("CONNECT open.invalid:443")).toContain("tunnelled open.invalid:443");
  expect(await send("CONNECT closed.invalid:443")).toMatch(/^HTTP\/1.1 403/);
  expect(upstream.seen.connections).toBe(2);
  expect(upstream.seen.requests[0].headers["proxy-authorization"]).toBe(`Basic ${btoa("me:p@ss")}`);
});

test.each([
  ["a.test", "", true],
  ["a.test", "b.test, A.test", false],
  ["x.a.test", ".a.test", false],
  ["xa.test", "a.test", true],
  ["a.test", "a.test:443", false],
  ["a.test", "*", false],
  ["localhost", "", false],
])("%s with NO_PROXY=%j goes upstream: %s", (host, NO_PROXY, expected) => {
  expect(upstreamFor({ https_proxy: "proxy.test:3128", NO_PROXY }, host, 443, true) !== undefined).toBe(expected);
});
