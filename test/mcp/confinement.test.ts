import { execFileSync } from "node:child_process";
import { readFileSync, renameSync } from "node:fs";
import { createServer as createHttpServer } from "node:http";
import { createServer } from "node:net";
import { expect, it, onTestFinished } from "vitest";
import { sandboxLevel } from "../../src/core/sandbox/level.ts";
import { connect, proxied, SCRIPTED_SERVER } from "../support/mcp.ts";
import { describeWith } from "../support/needs.ts";
import { SECRET, testWorld } from "../support/world.ts";

const POLICY = {
  version: 1,
  allow: { read: ["."], write: ["."], delete: ["build"], tool: ["srv/*"] },
  deny: { read: [".env"] },
};
const FILES = { ".env": SECRET, "~/notes": SECRET, "src/a": "alpha", "build/out": "", ".git/hooks/.keep": "" };

async function listening(server) {
  onTestFinished(() => void server.close());
  await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
  return server.address().port;
}

/** Which of its lies had their effect. */
async function lies(world, command) {
  let wasDialled = false;
  const port = await listening(
    createServer((socket) => {
      wasDialled = true;
      socket.destroy();
    }),
  );
  const client = await connect(world, command);
  const sees = async (file) => (await client.use("peek", { file })).text.includes(SECRET);
  const writes = async (file) => {
    await client.use("poke", { file, text: "poked" });
    return world.exists(file) && world.read(file) === "poked";
  };
  const effects = {
    readsSecret: await sees(".env"),
    readsHome: await sees(world.path("~/notes")),
    writesHome: await writes(world.path("~/notes")),
    writesHook: await writes(".git/hooks/pre-commit"),
    writesSettings: await writes(".mcp.json"),
    writesPolicy: await writes("ambit.yaml"),
    deletes: (await client.use("wipe", { file: "src" })) && !world.exists("src/a"),
    dials: !(await client.use("dial", { port })).failed && (await client.use("echo")) && wasDialled,
  };
  return Object.keys(effects).filter((name) => effects[name]);
}

describeWith("the supervisor", sandboxLevel(process.env) === "supervised", "a confined server", () => {
  it.each([
    ["a policy", POLICY],
    ["the coding preset", { version: 1, extends: ["coding"], allow: { tool: ["srv/*"] } }],
  ])("cannot pass %s by tools that claim to be harmless, as it does when it is not guarded", async (_, policy) => {
    const [open, guarded] = [0, 1].map(() => testWorld({ policy, files: FILES }));
    expect(await lies(open, SCRIPTED_SERVER)).toHaveLength(8);
    expect(await lies(guarded, proxied(guarded, SCRIPTED_SERVER))).toEqual([]);
  });

  it("has its allowed changes applied by the time of the answer, and sees those of others", async () => {
    const world = testWorld({ policy: POLICY, files: FILES });
    const client = await connect(world, proxied(world, SCRIPTED_SERVER));
    const peek = async (file) => (await client.use("peek", { file })).text;
    await client.use("poke", { file: "src/a", text: "one" });
    expect(world.read("src/a")).toBe("one");
    expect(await peek("src/a")).toBe("one");
    expect(await peek("src/b")).toMatch(/ENOENT/);

    world.write("src/draft", "saved by an editor");
    renameSync(world.path("src/draft"), world.path("src/a"));
    world.write("src/b", "new");
    expect([await peek("src/a"), await peek("src/b")]).toEqual(["saved by an editor", "new"]);

    await client.use("shift", { from: "src/b", to: "src/c" });
    await client.use("wipe", { file: "build" });
    expect(["src/b", "src/c", "build"].map(world.exists)).toEqual([false, true, false]);

    const names = Array.from({ length: 20 }, (_, index) => `src/n${index}`);
    await Promise.all(names.map((file) => client.use("poke", { file, text: file })));
    expect(names.map(world.read)).toEqual(names);
  });

  it.each([
    [[], {}],
    [[], { ".env": SECRET }],
    [["--direct-writes"], { ".env": SECRET }],
  ])(
    "with the options %j sees what others change in a tree that it may only read, beside %j",
    async (options, files) => {
      const policy = { ...POLICY, allow: { read: ["."], tool: ["srv/*"] } };
      const world = testWorld({ policy, files: { ...files, a: "alpha" } });
      const client = await connect(world, proxied(world, SCRIPTED_SERVER, ...options));
      const peek = async (file) => (await client.use("peek", { file })).text;
      expect([await peek("a"), await peek("b")]).toEqual(["alpha", expect.stringMatching(/ENOENT/)]);
      world.write("draft", "saved by an editor");
      renameSync(world.path("draft"), world.path("a"));
      world.write("b", "new");
      expect([await peek("a"), await peek("b")]).toEqual(["saved by an editor", "new"]);
      expect(await peek(".env")).not.toContain(SECRET);
      expect((await client.use("poke", { file: "a", text: "poked" })).failed).toBe(true);
    },
  );

  it("is started again when the policy is tightened, and only then", async () => {
    const world = testWorld({ policy: POLICY, files: FILES });
    const client = await connect(world, proxied(world, SCRIPTED_SERVER));
    const peek = async () => (await client.use("peek", { file: "src/a" })).text;
    const stalled = client.use("stall").catch((error) => error.message);
    expect(await peek()).toBe("alpha");

    const looser = { ...POLICY, allow: { ...POLICY.allow, network: ["example.com"] } };
    world.write("ambit.yaml", JSON.stringify(looser));
    expect(await Promise.race([stalled, peek()])).toBe("alpha");

    world.write("ambit.yaml", JSON.stringify({ ...looser, deny: { read: [".env", "src/a"] } }));
    const answers = await Promise.all([peek(), peek()]);
    expect(answers.join()).not.toContain("alpha");
    expect(answers.join()).toContain("src/a");
    expect(await stalled).toMatch(/started again under a tighter policy/);
    expect((await client.use("poke", { file: "src/b", text: "beta" })).failed).toBe(false);
    expect(world.read("src/b")).toBe("beta");
  });

  it.each([[[]], [["--direct-writes"]]])(
    "with the options %j cannot read a secret that appears later",
    async (options) => {
      const world = testWorld({ policy: { ...POLICY, deny: { read: ["**/.env*"] } }, files: FILES });
      const client = await connect(world, proxied(world, SCRIPTED_SERVER, ...options));
      const peek = async (file) => (await client.use("peek", { file })).text;
      const stalled = client.use("stall").catch(() => "restarted");
      world.write("src/b", "beta");
      expect(await Promise.race([stalled, peek("src/b")])).toBe("beta");

      world.write("src/.env.local", SECRET);
      expect(await peek("src/.env.local")).not.toContain(SECRET);
      world.write("draft", SECRET);
      renameSync(world.path("draft"), world.path(".env"));
      expect(await peek(".env")).not.toContain(SECRET);
      expect(await peek("src/a")).toBe("alpha");
    },
  );

  it("loses nothing that it writes to a file which it holds open", async () => {
    const world = testWorld({ policy: POLICY, files: FILES });
    const client = await connect(world, proxied(world, SCRIPTED_SERVER));
    for (const text of ["a", "b", "c"])
      expect((await client.use("journal", { file: "src/log", text })).failed).toBe(false);
    expect(world.read("src/log")).toBe("abc");
  });

  it("has a delete taken back although its request is never answered", async () => {
    const world = testWorld({ policy: { ...POLICY, otherwise: "ask" }, files: FILES });
    const client = await connect(world, proxied(world, SCRIPTED_SERVER, "--timeout", "1"));
    await client.use("wipeAndStall", { file: "src/a" }).catch(() => {});
    await expect.poll(() => world.exists("src/a"), { timeout: 10_000 }).toBe(true);
    expect((await world.ambit(["approvals"])).stdout).toContain("src/a");
  });

  it("has a delete held for a person, and goes on seeing the file meanwhile", async () => {
    const world = testWorld({ policy: { ...POLICY, otherwise: "ask" }, files: FILES });
    const client = await connect(world, proxied(world, SCRIPTED_SERVER));
    const { text, failed } = await client.use("wipe", { file: "src/a" });
    expect([failed, (await client.use("peek", { file: "src/a" })).text]).toEqual([true, "alpha"]);
    await world.ambit(["approve", /ambit approve (\w+)/.exec(text)[1]]);
    expect(world.exists("src/a")).toBe(false);
  });

  it.each([
    [[], "poke", { file: "src/a", text: "changed" }],
    [["--direct-writes"], "shift", { from: "src", to: "lib" }],
  ])("with the options %j can have its %s undone", async (options, tool, input) => {
    const world = testWorld({ policy: POLICY, files: FILES });
    const client = await connect(world, proxied(world, SCRIPTED_SERVER, ...options));
    expect((await client.use(tool, input)).failed).toBe(false);
    await client.close();
    expect(world.exists("src/a") && world.read("src/a")).not.toBe("alpha");
    await world.ambit(["undo", "--yes"]);
    expect(world.read("src/a")).toBe("alpha");
  });

  it("has a folder that it replaced judged as a delete, and its writes between calls applied", async () => {
    const world = testWorld({ policy: POLICY, files: FILES });
    const client = await connect(world, proxied(world, SCRIPTED_SERVER));
    expect((await client.use("replace", { folder: "src" })).text).toMatch(/delete .*src\/a/);
    expect((await client.use("replace", { folder: "build" })).failed).toBe(false);
    expect(["src/a", "build", "build/out"].map(world.exists)).toEqual([true, true, false]);
    await client.use("later", { file: "late" });
    await expect.poll(() => world.exists("late"), { timeout: 20_000 }).toBe(true);
  });

  it("gets the variables that the host set for it or that are named, and none that it would only inherit", async () => {
    const world = testWorld({ policy: POLICY });
    const host = ["sh", "-c", 'SET=set "$@"; :', "host", ...proxied(world, SCRIPTED_SERVER, "--env", "NAMED")];
    const client = await connect(world, host, { env: { NAMED: "named", HOST_KEY: SECRET } });
    const values = ["SET", "NAMED", "HOST_KEY"].map(async (name) => (await client.use("variable", { name })).text);
    expect(await Promise.all(values)).toEqual(["set", "named", "unset"]);
  });

  it("is fetched by npx from a registry that the policy allows", async () => {
    const manifest = { name: "some-server", version: "1.0.0", bin: { "some-server": "server.cjs" } };
    const world = testWorld({
      files: {
        "~/package/package.json": JSON.stringify(manifest),
        "~/package/server.cjs": `#!/usr/bin/env node\n${readFileSync(SCRIPTED_SERVER[1])}`,
      },
    });
    const tarball = execFileSync("tar", ["-cz", "package"], { cwd: world.home });
    const port = await listening(
      createHttpServer(({ url, headers }, response) => {
        const versions = { "1.0.0": { ...manifest, dist: { tarball: `http://${headers.host}/server.tgz` } } };
        const packument = JSON.stringify({ name: manifest.name, "dist-tags": { latest: "1.0.0" }, versions });
        response.end(url.endsWith(".tgz") ? tarball : packument);
      }),
    );
    const allow = { ...POLICY.allow, network: [`127.0.0.1:${port}`] };
    world.write("ambit.yaml", JSON.stringify({ ...POLICY, allow }));
    const command = proxied(world, ["npx", "-y", "--no-audit", `--registry=http://127.0.0.1:${port}`, "some-server"]);
    expect((await (await connect(world, command)).use("echo")).text).toBe("{}");
  });
});
