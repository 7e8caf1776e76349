import dns from "node:dns";
import { symlinkSync } from "node:fs";
import { createServer, isIP } from "node:net";
import { expect, onTestFinished, test, vi } from "vitest";
import { latestRecords } from "../../src/core/audit/read.ts";
import { Commands } from "../../src/core/run/commands.ts";
import { describeWith, hasProgram, needPrograms } from "../support/needs.ts";
import { testWorld } from "../support/world.ts";
import { testCommands } from "./commands.ts";
import { POSTGRES } from "./postgres.ts";
import { actorIn, CODING, describeSupervised, freePort, testListener, USERS } from "./support.ts";

const PATIENT = { timeout: 20_000 };
const granting = (...network) => ({ ...CODING, allow: { network } });
const records = ({ state }) => latestRecords(state, { op: "network" }, 100).map(({ result }) => result);
const get = (url) => `curl -gs --noproxy '*' ${url}`;
const overSocket = (path) => get(`--unix-socket ${path} http://x/`);

/** Makes every name that Ambit looks up this machine's, and gives those names. */
function resolveHere() {
  const [{ lookup }, names] = [dns, []];
  const spy = vi.spyOn(dns, "lookup").mockImplementation((host, ...rest) => {
    if (!isIP(host)) names.push(host);
    lookup(isIP(host) ? host : "127.0.0.1", ...rest);
  });
  onTestFinished(() => spy.mockRestore());
  return () => names;
}

describeSupervised("a connection past the proxy", () => {
  test("to the machine's loopback is refused with one line and one record, however often it is tried", async () => {
    needPrograms("curl");
    const { port, seen } = await testListener();
    const { script, world } = await testCommands();
    const { stderr } = await script(
      `${get(`127.0.0.1:${port}`)}; node -e 'require("net").connect(${port}).on("error", () => {})'`,
    );
    expect(stderr).toMatch(
      new RegExp(`^ambit: A connection to localhost:${port} was refused.*network: \\["localhost:${port}"\\].*\n$`),
    );
    expect([seen.connections, records(world)]).toEqual([0, ["denied"]]);
  });

  test("fails as usual where nothing listens", async () => {
    needPrograms("curl");
    const { script, world } = await testCommands();
    const { port } = await testListener();
    expect(
      await script(`${get(`127.0.0.1:${await freePort()}`)}; ${get(`127.0.0.2:${port}`)}; ${overSocket("none")}`),
    ).toEqual({ exitCode: 7, stdout: "", stderr: "" });
    expect(records(world)).toEqual([]);
  });

  test.each(["127.0.0.1", "::1"])("reaches a granted server on %s that starts after the command", async (host) => {
    needPrograms("curl");
    const port = await freePort();
    const { script, world } = await testCommands({ policy: granting(`localhost:${port}`) });
    const running = script(`until ${get(`localhost:${port}`)}; do touch tried; sleep 0.02; done`);
    await expect.poll(() => world.exists("tried"), PATIENT).toBe(true);
    await testListener({ port, host });
    expect(await running).toEqual({ exitCode: 0, stdout: "reached", stderr: "" });
    expect(records(world)).toEqual(["allowed"]);
  });

  test("passes after a yes for that command alone, also beside its job", async () => {
    needPrograms("curl");
    const { port } = await testListener();
    const answers = [true, false];
    const { script } = await testCommands({ confirm: () => answers.shift() });
    const twice = `${get(`localhost:${port}`)}; ${get(`localhost:${port}`)}`;
    expect((await script(`${twice}; sleep 300 &`)).stdout).toBe("reachedreached");
    expect((await script(twice)).stdout).toBe("");
  });

  test("reaches a granted host by name on any protocol, and no other name is looked up", async () => {
    const lookedUp = resolveHere();
    const server = createServer((socket) => socket.end("greeting\n"));
    await new Promise((done) => server.listen(0, "127.0.0.1", done));
    onTestFinished(() => void server.close());
    const { port } = server.address();
    const { script } = await testCommands({ policy: granting(`db.example.test:${port}`, `127.0.0.1:${port}`) });
    const node = (host) =>
      `node -e 'require("net").connect(${port}, "${host}").on("error", (e) => console.log(e.code)).pipe(process.stdout)'`;
    expect(await script(`cat </dev/tcp/db.example.test/${port}; ${node("db.example.test")}`)).toEqual({
      exitCode: 0,
      stdout: "greeting\ngreeting\n",
      stderr: "",
    });
    const refused = await script(
      `cat </dev/tcp/other.example.test/${port}; ${node("third.example.test")}; getent hosts fourth.example.test >/dev/null`,
    );
    expect(refused.stdout).toBe("ECONNREFUSED\n");
    expect(refused.stderr).toContain(`network: ["other.example.test:${port}"]`);
    expect(refused.stderr).toContain("ambit: fourth.example.test was not really looked up");
    expect(new Set(lookedUp())).toEqual(new Set(["db.example.test"]));
  });

  test("reaches the server of the project's other session unasked, unless it is banned or has more rights", async () => {
    needPrograms("curl");
    const [port, banned] = [await freePort(), await freePort()];
    const { commands, pipeline, world } = await testCommands({
      policy: { ...CODING, deny: { network: [`localhost:${banned}`] } },
      files: {
        "server.js": `for (const port of [${port}, ${banned}]) require("http").createServer((_, r) => r.end("dev")).listen(port)`,
      },
    });
    const second = new Commands(pipeline);
    onTestFinished(() => second.close());
    await commands.shell("node server.js &");
    world.write("use.sh", `for p in ${port} ${banned}; do curl -sf localhost:$p; ${get("localhost:$p")}; done`);
    await expect.poll(async () => (await second.shell("bash use.sh")).stdout, PATIENT).toBe("devdev");
    expect((await second.shell(`curl -s localhost:${port}`)).stdout).toBe("dev");
    const narrowed = new Commands(pipeline.narrow({ allow: { read: ["."], spawn: ["*"] } }));
    onTestFinished(() => narrowed.close());
    const { stdout, stderr } = await narrowed.shell("bash use.sh");
    expect([stdout, stderr]).toEqual(["", expect.stringContaining(`localhost:${port} was refused`)]);
  });
});

describeSupervised("a Unix socket outside the sandbox", () => {
  test.each(["app.sock", "~/hidden/app.sock"])("at %s opens by a network rule and by no other", async (name) => {
    for (const [allow, stdout] of [
      [{ read: [name], network: ["*"] }, ""],
      [{ network: [`unix:${name.replace(/^\w/, "./$&")}`] }, "reached"],
    ]) {
      const { script, world } = await testCommands({ policy: { ...CODING, allow }, files: { "~/hidden/x": "" } });
      const { seen } = await testListener(world.path(name));
      const result = await script(overSocket(world.path(name)));
      expect([result.stdout, seen.connections]).toEqual([stdout, stdout ? 1 : 0]);
      expect(result.stderr).toEqual(stdout ? "" : expect.stringContaining(`network: ["unix:${world.path(name)}"]`));
    }
  });

  test("is decided by its real path, and never granted if it is Ambit's own or every host is banned", async () => {
    const { pipeline, world } = await testCommands({ policy: granting("unix:/") });
    symlinkSync(world.state, world.path("link"));
    const verdictOn = (path, by = pipeline) => by.check({ op: "network", target: `unix:${path}` }).verdict;
    expect(
      [world.path("a.sock"), `${world.state}/run/resident.sock`, "./link/run/resident.sock"].map((path) =>
        verdictOn(path),
      ),
    ).toEqual(["allow", "deny", "deny"]);
    const closed = await testCommands({ policy: { ...granting("unix:/"), deny: { network: ["*"] } } });
    expect(verdictOn(world.path("a.sock"), closed.pipeline)).toBe("deny");
  });

  describeWith("Postgres", POSTGRES, "of Postgres", () => {
    test("is asked about like its port, and opens with the rule that the note names", async () => {
      const world = testWorld({ policy: CODING, files: { "~/sockets/x": "" } });
      const actor = actorIn(world, USERS.at(-1));
      const [port, folder] = [await freePort(), world.path("~/sockets")];
      const control = `${POSTGRES}/pg_ctl -D ~/data -l ~/log -m immediate -o '-p ${port} -k ${folder} -F'`;
      onTestFinished(() => actor.unconfined(`${control} stop`).then(() => actor.leave()));
      await actor.unconfined(`${POSTGRES}/initdb -D ~/data -U dev -A trust --no-sync && ${control} start`);
      world.write(
        "query.sh",
        `for host in localhost ${folder}; do psql -XAt -h $host -p ${port} -U dev postgres -c 'select 42'; done`,
      );
      const { stdout, stderr } = await actor.confined("bash query.sh");
      const rules = [...stderr.matchAll(/^ambit: .*ambit approve \w+.*network: \["(.*)"\]/gm)].map(([, rule]) => rule);
      expect([stdout, rules]).toEqual(["", [`localhost:${port}`, `unix:${folder}/.s.PGSQL.${port}`]]);
      world.write("ambit.yaml", JSON.stringify(granting(...rules)));
      expect(await actor.confined("bash query.sh")).toEqual({ status: 0, stdout: "42\n42\n", stderr: "" });
    });
  });
});

describeSupervised("the proxy", () => {
  describeWith("openssl", hasProgram("openssl"), "for Node", () => {
    test("carries http and https, with any agent", async () => {
      resolveHere();
      const { port } = await testListener();
      const securePort = await freePort();
      const { script, world } = await testCommands({ policy: granting("web.example.test:*", "127.0.0.1:*") });
      await actorIn(world).unconfined(
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key -out cert -subj /CN=web -addext subjectAltName=DNS:web.example.test",
      );
      const server = process
        .getBuiltinModule("node:https")
        .createServer({ key: world.read("key"), cert: world.read("cert") }, (request, response) =>
          request.pipe(response),
        );
      await new Promise((done) => server.listen(securePort, "127.0.0.1", done));
      onTestFinished(() => server.close().closeAllConnections());
      world.write(
        "client.js",
        `const [http, https, { text }] = ["http", "https", "stream/consumers"].map(require);
        const ask = (client, url, agent, body) => new Promise((done) => client.request(url, { agent, method: "POST" }, (answer) => {
          const isProxied = answer.socket.remotePort == new URL(process.env.https_proxy).port;
          done(text(answer).then((text) => text.length + " " + isProxied));
        }).end(body));
        const [secure, ca] = ["https://web.example.test:${securePort}/", require("fs").readFileSync("cert")];
        Promise.all([ask(http, "http://web.example.test:${port}/"), ask(https, secure, new https.Agent({ ca }), "x".repeat(1e6))]).then((all) => console.log(all.join()));`,
      );
      expect(await script("node client.js")).toEqual({
        exitCode: 0,
        stdout: "7 true,1000000 true\n",
        stderr: "",
      });
    });
  });

  describeWith("a JDK and Maven", hasProgram("javac") && hasProgram("mvn"), "for Java", () => {
    test("is chosen without a word on standard error, and serves Maven", async () => {
      resolveHere();
      const parent = "<groupId>test</groupId><artifactId>parent</artifactId><version>1</version>";
      const pom = (body) => `<project><modelVersion>4.0.0</modelVersion>${body}<packaging>pom</packaging></project>`;
      const { port } = await testListener(undefined, ({ url }, response) =>
        response.writeHead(url.endsWith(".pom") ? 200 : 404).end(pom(parent)),
      );
      const url = `http://repo.example.test:${port}/`;
      const { script, world } = await testCommands({
        policy: granting(`repo.example.test:${port}`, `127.0.0.1:${port}`),
        files: {
          "P.java": `class P { public static void main(String[] a) throws Exception { var uri = java.net.URI.create("${url}a.pom"); System.out.println(java.net.ProxySelector.getDefault().select(uri).get(0).type() + " " + (char) uri.toURL().openStream().read()); } }`,
          "pom.xml": pom(`<parent>${parent}<relativePath/></parent><artifactId>child</artifactId>`),
          "settings.xml": `<settings><mirrors><mirror><id>own</id><mirrorOf>*</mirrorOf><url>${url}</url></mirror></mirrors></settings>`,
        },
      });
      expect(await script("java P.java")).toEqual({ exitCode: 0, stdout: "HTTP <\n", stderr: "" });
      expect(await script("mvn -B -q -s settings.xml -Dmaven.repo.local=repository validate")).toMatchObject({
        exitCode: 0,
      });
      expect(world.read("repository/test/parent/1/parent-1.pom")).toBe(pom(parent));
    });
  });
});
