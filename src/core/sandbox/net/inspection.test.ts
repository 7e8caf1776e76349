import dns from "node:dns";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:https";
import { connect } from "node:net";
import { connect as connectTls } from "node:tls";
import { brotliCompressSync, gzipSync } from "node:zlib";
import { ProxyAgent, request, WebSocket } from "undici";
import { expect, onTestFinished, test, vi } from "vitest";
import { testCommands } from "../../../../test/sandbox/commands.ts";
import { CODING, describeSupervised, freePort, testListener } from "../../../../test/sandbox/support.ts";
import { selfSigned } from "../../../../test/support/certificate.ts";
import { recordsIn } from "../../../../test/support/guard.ts";
import { describeWith, hasProgram, needPrograms } from "../../../../test/support/needs.ts";
import { testWorld } from "../../../../test/support/world.ts";
import { knownSecrets } from "../../secrets/known.ts";
import { standInFor } from "../../secrets/secret.ts";
import { Egress } from "./egress.ts";
import { EgressProxy } from "./proxy.ts";
import { splice } from "./sockets.ts";

const VALUE = "decoy-value-7c41e0";
const STAND_IN = standInFor("API", "");

/** An HTTPS server that serves a repository, and on other paths repeats the value in some way. */
async function secureHost() {
  const site = testWorld({ git: true, files: { page: "secure" } });
  site.git("update-server-info");
  const host = { requests: [], handshakes: 0, cert: site.path("cert"), streams: [] };
  const server = createServer(selfSigned(site), (request, response) => {
    const { url, headers } = request;
    const [path, query] = url.split("?");
    host.requests.push(request);
    const packed = { "/gzip": gzipSync, "/br": brotliCompressSync, "/zstd": String }[path];
    if (path.startsWith("/.git")) {
      if (!headers.authorization) response.writeHead(401, { "www-authenticate": "Basic" }).end();
      else if (site.exists(`.${path}`)) response.end(readFileSync(site.path(`.${path}`)));
      else response.writeHead(404).end();
    } else if (packed) response.writeHead(200, { "content-encoding": path.slice(1) }).end(packed(`is ${VALUE}`));
    else if (path === "/away") response.writeHead(302, { location: `${query}/${VALUE}` }).end();
    else if (path === "/events")
      host.streams.push(response.writeHead(200, { "x-seen": VALUE })) && response.flushHeaders();
    else request.on("end", () => response.end(`${headers.authorization ?? "reached"}\n`)).resume();
  });
  server.on("secureConnection", () => host.handshakes++);
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  const { port } = server.address();
  return Object.assign(host, { server, port, name: `localhost:${port}`, url: `https://localhost:${port}` });
}

const withToken = (host, ...network) => ({
  policy: { ...CODING, allow: { network }, secrets: { API: { hosts: [host.name] } } },
  env: { API: VALUE, NODE_EXTRA_CA_CERTS: host.cert },
});

/** The proxy alone, on the host's loopback, with a client that trusts only its authority. */
async function bareProxy(options) {
  const { pipeline, world } = await testCommands(options);
  const proxy = new EgressProxy();
  const egress = new Egress(pipeline, pipeline.env, {}, knownSecrets(pipeline).secrets);
  const { login, release } = proxy.register(egress);
  const { server, port } = await testListener();
  server.removeAllListeners("connection").on("connection", (socket) => proxy.accept(socket));
  const [ca, token] = [await proxy.authorityFor(egress), `Basic ${btoa(login)}`];
  const dispatcher = new ProxyAgent({ uri: `http://127.0.0.1:${port}`, token, requestTls: { ca } });
  onTestFinished(() => dispatcher.destroy().then(release));
  const tunnel = async (name) => {
    const socket = connect(port, "127.0.0.1").on("error", () => {});
    socket.write(`CONNECT ${name} HTTP/1.1\r\nProxy-Authorization: ${token}\r\n\r\n`);
    await once(socket, "data");
    return socket;
  };
  const get = async (url, more = {}) => {
    const { statusCode, body } = await request(url, { dispatcher, ...more });
    return `${statusCode} ${await body.text()}`.trim();
  };
  return { world, egress, dispatcher, ca, tunnel, get };
}

const answerTo = async (socket, text) => {
  socket.on("error", () => {}).write(text);
  return `${Buffer.concat(await socket.toArray().catch(() => []))}`;
};

describeWith("openssl", hasProgram("openssl"), "a host whose TLS is opened", () => {
  test("has the value taken out of compressed answers, over one connection", async () => {
    const host = await secureHost();
    const { get } = await bareProxy(withToken(host, host.name));
    for (const path of ["/gzip", "/br", "/gzip"]) expect(await get(host.url + path)).toBe(`200 is ${STAND_IN}`);
    expect(host.handshakes).toBe(1);
    expect(await get(`${host.url}/zstd`)).toMatch(/^502 .*cannot search/);
  });

  test("streams events as they come, and masks a value that is cut in two", async () => {
    const host = await secureHost();
    const { dispatcher } = await bareProxy(withToken(host, host.name));
    const { headers, body } = await request(`${host.url}/events`, { dispatcher });
    const chunks = body[Symbol.asyncIterator]();
    host.streams[0].write(`data: ${VALUE.slice(0, 9)}`);
    expect([headers["x-seen"], `${(await chunks.next()).value}`]).toEqual([STAND_IN, "data: "]);
    host.streams[0].write(`${VALUE.slice(9)}\n\n`);
    expect(`${(await chunks.next()).value}`).toBe(`${STAND_IN}\n\n`);
  });

  test("serves a WebSocket, with the value put into its handshake and taken out of its messages", async () => {
    const host = await secureHost();
    const frame = (first, text) => Buffer.concat([Buffer.from([first, text.length]), Buffer.from(text)]);
    host.server.on("upgrade", ({ url, headers }, socket) => {
      const key = `${headers["sec-websocket-key"]}258EAFA5-E914-47DA-95CA-C5AB0DC85B11`;
      const accept = process.getBuiltinModule("node:crypto").hash("sha1", key, "base64");
      socket.write(
        `HTTP/1.1 101 OK\r\nConnection: Upgrade\r\nUpgrade: websocket\r\nSec-WebSocket-Accept: ${accept}\r\n\r\n`,
      );
      const frames = [frame(0x01, url.slice(0, 8)), frame(0x89, ""), frame(0x80, `${url.slice(8)} deco`)];
      socket.on("error", () => {}).once("data", () => socket.write(Buffer.concat(frames)));
      host.requests.push({ url });
      onTestFinished(() => void socket.destroy());
    });
    const { dispatcher } = await bareProxy(withToken(host, host.name));
    const socket = new WebSocket(`wss://${host.name}/${STAND_IN}`, { dispatcher });
    await once(socket, "open");
    socket.send("hello");
    expect((await once(socket, "message"))[0].data).toBe(`/${STAND_IN} deco`);
    expect(host.requests).toEqual([{ url: `/${VALUE}` }]);
  });

  test("gets nothing unless its certificate is trusted, and names the host", async () => {
    const host = await secureHost();
    const untrusting = await bareProxy({ ...withToken(host, host.name), env: { API: VALUE } });
    expect(await untrusting.get(host.url)).toMatch(/^502 .*not trusted.*NODE_EXTRA_CA_CERTS/);
    const name = `127.0.0.1:${host.port}`;
    const misnamed = await bareProxy(withToken({ ...host, name }, name));
    expect(await misnamed.get(`https://${name}`)).toMatch(/^502 .*ALTNAME/);
    expect(host.requests).toEqual([]);
  });

  test("is reached through the user's own proxy, which never sees the value", async () => {
    const host = await secureHost();
    const upstream = await testListener(undefined, ({ headers }, response) => response.end(headers.authorization));
    upstream.server.on("connect", (_request, socket) => {
      socket.write("HTTP/1.1 200 OK\r\n\r\n");
      splice(socket, connect(host.port, "127.0.0.1"));
    });
    const { policy } = withToken({ name: "api.invalid" }, "api.invalid");
    const named = `http://127.0.0.1:${upstream.port}`;
    const env = { API: VALUE, SSL_CERT_FILE: host.cert, https_proxy: named, http_proxy: named };
    const { get, egress } = await bareProxy({ policy, env });
    const lookUp = vi
      .spyOn(dns, "lookup")
      .mockImplementation((_host, _options, answer) => answer(new Error("no resolver")));
    onTestFinished(() => lookUp.mockRestore());
    for (const scheme of ["https", "https", "http"])
      expect(await get(`${scheme}://api.invalid/`, { headers: { authorization: STAND_IN } })).toBe(`200 ${STAND_IN}`);
    const logins = ({ requests }) => requests.map(({ headers }) => headers.authorization);
    expect([logins(host), logins(upstream.seen), host.handshakes]).toEqual([[VALUE, VALUE], [STAND_IN], 1]);
    expect(egress.refusals).toEqual([expect.stringContaining("API is not sent over plain HTTP")]);
  });

  test("keeps methods and paths against another Host, SNI, HTTP/2 and a raw stream", async () => {
    const [host, plain] = [await secureHost(), await testListener()];
    const match = [host.name, `localhost:${plain.port}`];
    const { get, tunnel, ca, world } = await bareProxy(withToken(host, { match, methods: ["GET"], paths: ["/v1/**"] }));
    const secured = async (more) => connectTls({ socket: await tunnel(host.name), host: "localhost", ca, ...more });
    const line = (text, more = "") => `${text} HTTP/1.1\r\nHost: other.invalid\r\n${more}Connection: close\r\n\r\n`;

    expect(await get(`${host.url}/v1/a`, { method: "POST" })).toMatch(/^403 .*open only to GET/);
    const fronting = { servername: "other.invalid", rejectUnauthorized: false };
    expect(await answerTo(await secured(fronting), line("GET /admin"))).toMatch(/^HTTP\/1.1 403/);
    expect(await answerTo(await secured(fronting), line("GET /x/../v1/%61"))).toContain("reached");
    expect(await answerTo(await secured(), line("GET https://other.invalid/v1/a"))).toMatch(/^HTTP\/1.1 400/);
    expect(await answerTo(await secured(), line(`CONNECT ${host.name}`))).toBe("");
    await expect(once(await secured({ ALPNProtocols: ["h2"] }), "secureConnect")).rejects.toThrow();
    expect(host.requests.map(({ url, headers }) => [url, headers.host])).toEqual([["/v1/a", host.name]]);

    for (const text of ["PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n", "\0raw", "FLUSHALL\r\n", line("PUT /v1/a")])
      await answerTo(await tunnel(match[1]), text);
    expect(plain.seen.connections).toBe(0);
    const offer = line("GET /v1/b", "Connection: Upgrade\r\nUpgrade: h2c\r\n");
    expect(await answerTo(await tunnel(match[1]), offer)).toContain("reached");
    expect(plain.seen.requests[0].headers).not.toHaveProperty("upgrade");
    expect((await recordsIn(world)).map(({ details, result }) => `${details.method} ${result}`).join()).toBe(
      "POST denied,GET denied,GET allowed,PUT denied,GET allowed",
    );
  });

  describeSupervised("from the sandbox", () => {
    test("gets its token from curl, Node, Python and git, and no other host, redirect or record does", async () => {
      needPrograms("curl", "/usr/bin/python3");
      const [host, other] = [await secureHost(), await secureHost()];
      const { policy, env } = withToken(host, host.name, other.name);
      const { script, world } = await testCommands({
        policy,
        files: { ".npmrc": `cafile=${other.cert}` },
        env: { ...env, CURL_CA_BUNDLE: other.cert },
      });
      const { stdout, stderr } = await script(`export T=$API U=${host.url}
        curl -sS -H "Authorization: curl $T" $U
        curl -sS --noproxy '*' -H "Authorization: direct $T" $U
        node -e 'fetch(process.env.U, { headers: { authorization: "node " + process.env.T } }).then((r) => r.text()).then((t) => console.log(t.trim()))'
        /usr/bin/python3 -c 'import os, urllib.request as u; print(u.urlopen(u.Request(os.environ["U"], headers={"Authorization": "python " + os.environ["T"]})).read().decode().strip())'
        npm ping --registry $U --fetch-retries 0 2>/dev/null || echo npm failed
        if command -v wget >/dev/null; then wget -t 1 -qO /dev/null $U || echo wget failed; fi
        git clone -q https://me:$T@${host.name}/.git copy
        curl -sS -H "Authorization: other $T" ${other.url}/$T
        curl -sS --location-trusted -H "Authorization: away $T" "$U/away?${other.url}"
        grep -rl 'PRIVATE KEY' $AMBIT_CALL/authorities* $NODE_EXTRA_CA_CERTS`);
      const callers = ["curl", "direct", "node", "python", "other", "away"];
      expect(stdout, stderr).toBe(callers.map((name) => `${name} ${STAND_IN}\n`).join(""));
      expect(world.exists("copy/page") && world.read("copy/page"), stderr).toBe("secure");
      expect([...new Set(host.requests.flatMap(({ headers }) => headers.authorization ?? []))]).toEqual([
        ...callers.slice(0, 4).map((name) => `${name} ${VALUE}`),
        `Basic ${btoa(`me:${VALUE}`)}`,
        `away ${VALUE}`,
      ]);
      const elsewhere = [other.requests.map(({ url, headers }) => [url, headers]), await recordsIn(world)];
      expect([other.requests.length, JSON.stringify(elsewhere).includes(VALUE)]).toEqual([2, false]);
    });

    test("is held to its methods on a forwarded port too, with one question for a request", async () => {
      needPrograms("curl");
      const { port, seen } = await testListener();
      const rule = (method) => ({ network: [{ match: `localhost:${port}`, methods: [method] }] });
      const confirm = vi.fn(() => true);
      const policy = { ...CODING, allow: rule("GET"), ask: rule("POST"), deny: rule("DELETE") };
      const { script, commands } = await testCommands({ policy, confirm });
      const { stderr } = await script(`for way in '*' ''; do
        for method in GET DELETE; do curl -s --noproxy "$way" -X $method localhost:${port}/a; done; done`);
      await commands.shell(`curl -s -d x localhost:${port}/b`);
      expect(seen.requests.map(({ method }) => method)).toEqual(["GET", "GET", "POST"]);
      expect(stderr).toContain(
        `A request to localhost:${port} was refused. Cannot reach localhost:${port} (DELETE /a)`,
      );
      expect(confirm.mock.calls).toMatchObject([[{ effects: [{ request: "POST /b" }] }]]);
    });

    test("a server in the sandbox that took the port gets only the stand-in", async () => {
      needPrograms("curl");
      const name = `localhost:${await freePort()}`;
      const { script, world } = await testCommands(withToken({ name }, name));
      await script(`node -e 'http.createServer((q, r) => { fs.writeFileSync("got", q.url); r.end(); process.exit() }).listen(${name.split(":")[1]}, "127.0.0.1")' &
        until test -s got; do curl -s ${name}/${STAND_IN}; sleep 0.05; done`);
      expect(world.read("got")).toBe(`/${STAND_IN}`);
    });

    test("no authority is given where no host needs one", async () => {
      const { script } = await testCommands();
      expect((await script('echo "[$SSL_CERT_FILE$NODE_EXTRA_CA_CERTS$MAVEN_OPTS]"')).stdout).toBe("[]\n");
    });
  });
});
