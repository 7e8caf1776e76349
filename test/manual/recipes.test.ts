import { execFileSync, spawn } from "node:child_process";
import { createHash } from "node:crypto";
import { once } from "node:events";
import { chmodSync } from "node:fs";
import { createServer } from "node:http";
import { expect, onTestFinished, vi } from "vitest";
import { POSTGRES, testDatabase } from "../sandbox/postgres.ts";
import { testPage } from "./page.ts";

const TOKEN = "npm_k3v9x7q2m8w4z6";
const SERVER = `
const query = "select json_agg(orders) from orders";
const orders = () => require("node:child_process").execFileSync("${POSTGRES}/psql", [process.env.DATABASE_URL, "-Atc", query]);
require("node:http").createServer((_, response) => response.end(orders())).listen(process.env.PORT);
`;
const SCRIPTS = { dev: "node --env-file=.env server.cjs", test: "echo passed > result.txt" };

async function listening(server) {
  await once(server.listen(0, "127.0.0.1"), "listening");
  return server.address().port;
}

async function freePort() {
  const server = createServer();
  const port = await listening(server);
  await once(server.close(), "close");
  return port;
}

/** Serves `@acme/ui`, and only with the token. */
function registryOf(world) {
  world.write("~/ui/package/package.json", '{ "name": "@acme/ui", "version": "1.0.0" }');
  const tarball = execFileSync("tar", ["cz", "package"], { cwd: world.path("~/ui") });
  return createServer(({ url, headers }, response) => {
    if (headers.authorization !== `Bearer ${TOKEN}`) return response.writeHead(401).end("{}");
    if (url.endsWith(".tgz")) return response.end(tarball);
    const dist = { tarball: `http://${headers.host}/ui.tgz`, shasum: createHash("sha1").update(tarball).digest("hex") };
    const versions = { "1.0.0": { name: "@acme/ui", version: "1.0.0", dist } };
    response.end(JSON.stringify({ name: "@acme/ui", "dist-tags": { latest: "1.0.0" }, versions }));
  });
}

const ports = { postgres: await freePort(), redis: await freePort(), app: await freePort() };

testPage("docs/recipes.md", {
  supervised: true,
  programs: ["redis-server", "curl", `${POSTGRES}/initdb`],
  git: true,
  files: {
    "package.json": JSON.stringify({ name: "app", scripts: SCRIPTS }),
    "server.cjs": SERVER,
    ...Object.fromEntries(["web", "api", "billing"].map((name) => [`packages/${name}/index.js`, ""])),
    "~/design-system/colours.css": "teal",
    "~/bin/docker": '#!/bin/sh\necho "$*" >> ~/docker.log; echo "$2"\n',
  },
  async setup(world) {
    // No real Docker may be found first.
    chmodSync(world.path("~/bin/docker"), 0o755);
    world.env.PATH = `${world.path("~/bin")}:${world.env.PATH}`;
    // npm must ask nothing of the public registry.
    Object.assign(world.env, { npm_config_audit: "false", npm_config_update_notifier: "false" });
    const registry = registryOf(world);
    const host = `localhost:${await listening(registry)}`;
    world.standIn("https://npm.example.com", `http://${host}`);
    world.standIn("npm.example.com", host);
    world.standIn(":5432", `:${ports.postgres}`);
    world.standIn(":6379", `:${ports.redis}`);
    world.standIn("-p 6379", `-p ${ports.redis}`);
    world.standIn(":3000", `:${ports.app}`);
    return () => void registry.close().closeAllConnections();
  },
  before: {
    async "npm run -s dev"(world) {
      const login = `create role app superuser login password '${TOKEN}'`;
      await testDatabase(`${login}; create table orders as select 1 as id`, ports.postgres);
      const url = `postgres://app:${TOKEN}@localhost:${ports.postgres}/postgres`;
      world.write(".env", `PORT=${ports.app}\nDATABASE_URL=${url}\n`);
      const options = ["--bind", "127.0.0.1", "--port", `${ports.redis}`, "--save", ""];
      const redis = spawn("redis-server", options, { cwd: world.root, stdio: "ignore" });
      onTestFinished(() => void redis.kill());
      await vi.waitFor(() => world.sh(`redis-cli -p ${ports.redis} ping`), { timeout: 30_000 });
    },
    "origin/main": (world) =>
      world.sh("git add -f ambit.yaml; git commit -qm policy; git update-ref refs/remotes/origin/main HEAD"),
  },
  after: {
    async "npm run -s dev"(world) {
      const fromOutside = () => fetch(`http://127.0.0.1:${ports.app}/orders`).then((response) => response.json());
      expect(await vi.waitFor(fromOutside, { timeout: 30_000 })).toEqual([{ id: 1 }]);
      await world.sh("ambit stop");
      await expect(fromOutside()).rejects.toThrow();
    },
    async "network: [npm.example.com]"(world) {
      await world.sh("mv ~/.npmrc .npmrc; rm -r node_modules; ambit run -- npm ci --cache .empty-cache; rm .npmrc");
      expect(world.exists("node_modules/@acme/ui/package.json")).toBe(true);
    },
    async "cd packages/web"(world) {
      expect(["api/routes.js", "billing/rates.js"].map((name) => world.exists(`packages/${name}`))).toEqual([
        true,
        false,
      ]);
      expect(await world.sh("ambit run -- cat ../design-system/colours.css")).toBe("teal");
    },
    "compose up": (world) => expect(world.read("~/docker.log")).toBe("restart app-db\n"),
    "origin/main": (world) => expect(world.read("result.txt")).toBe("passed\n"),
  },
});
