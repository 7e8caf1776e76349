import { execFile, execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { createServer as createHttp } from "node:http";
import { createServer as createHttps } from "node:https";
import { promisify } from "node:util";
import { expect, onTestFinished, test } from "vitest";
import { selfSigned } from "../support/certificate.ts";
import { needPrograms } from "../support/needs.ts";
import { SECRET, testWorld } from "../support/world.ts";
import { testCommands } from "./commands.ts";
import { CODING, describeSupervised } from "./support.ts";

const INSTALL = "npm install @acme/ui --fetch-retries=0 --no-audit --no-update-notifier";
const PUBLISH = "npm publish --fetch-retries=0 --no-update-notifier";
const PROJECT = { "package.json": '{ "name": "@acme/app", "version": "1.0.0" }' };

/** Serves `@acme/ui` and takes uploads, both only with the token unless it `isOpen`. */
async function testRegistry({ isSecure = false, isOpen = false } = {}) {
  const own = testWorld({ files: { "package/package.json": '{ "name": "@acme/ui", "version": "1.0.0" }' } });
  const tarball = execFileSync("tar", ["cz", "package"], { cwd: own.project });
  const accepted = [];
  const answer = ({ method, url, headers }, response) => {
    if (!isOpen && !headers.authorization?.includes(SECRET)) return response.writeHead(401).end("{}");
    accepted.push(method);
    if (url.endsWith(".tgz")) return response.end(tarball);
    if (method === "GET" && !url.endsWith("ui")) return response.writeHead(404).end(JSON.stringify(headers));
    const dist = { tarball: `${origin}/ui.tgz`, shasum: createHash("sha1").update(tarball).digest("hex") };
    const versions = { "1.0.0": { name: "@acme/ui", version: "1.0.0", dist } };
    response.end(JSON.stringify({ name: "@acme/ui", "dist-tags": { latest: "1.0.0" }, versions }));
  };
  const identity = isSecure ? selfSigned(own) : undefined;
  const server = identity ? createHttps(identity, answer) : createHttp(answer);
  await new Promise((done) => server.listen(0, "127.0.0.1", done));
  onTestFinished(() => void server.close().closeAllConnections());
  const host = `localhost:${server.address().port}`;
  const origin = `http${isSecure ? "s" : ""}://${host}`;
  const npmrc = `@acme:registry=${origin}/\n${isOpen ? "" : `//${host}/:_authToken=${SECRET}\n`}`;
  return { host, origin, npmrc, accepted, ...identity };
}

/** Encoded, so that masking cannot hide a leak. */
const decoded = ({ stdout }) => Buffer.from(stdout, "base64").toString();

describeSupervised("a registry that needs a token", () => {
  test.each([
    ["the user's settings", "~/.npmrc"],
    ["the project's", ".npmrc"],
  ])("serves npm with the token in %s, which a script can neither read nor publish with", async (_whose, name) => {
    needPrograms("curl");
    const { host, origin, npmrc, accepted } = await testRegistry();
    const policy = name === ".npmrc" ? { ...CODING, allow: { network: [host] } } : CODING;
    const { world, commands, script } = await testCommands({ policy, files: { ...PROJECT, [name]: npmrc } });
    expect(await commands.shell(INSTALL)).toMatchObject({ exitCode: 0 });
    expect(world.exists("node_modules/@acme/ui/package.json")).toBe(true);

    const repeat = `curl -s -H "Authorization: Bearer $(sed -n 's/.*Token=//p' ${name})" ${origin}/echo`;
    const seen = decoded(await script(`{ cat ${name}; env; ${repeat}; } | base64`));
    expect(seen).toMatch(/"authorization":"Bearer ambit-stand-in-/);
    expect(seen).not.toContain(SECRET);

    expect((await script(PUBLISH)).stderr).toMatch(/ambit: .* is only for downloads/);
    expect(accepted).not.toContain("PUT");
    await promisify(execFile)("bash", ["-c", PUBLISH], { cwd: world.project, env: world.env });
    expect(accepted).toContain("PUT");
  });

  test.each([
    ["with a token", false],
    ["without one", true],
  ])("is trusted by the authority that `cafile` names, %s, and a key beside it stays out", async (_how, isOpen) => {
    needPrograms("curl");
    const { origin, npmrc, cert, key } = await testRegistry({ isSecure: true, isOpen });
    const files = { ...PROJECT, "~/.npmrc": `cafile=~/certs/company.pem\n${npmrc}`, "~/certs/company.pem": key + cert };
    const { world, commands, script } = await testCommands({ files });
    expect(await commands.shell(INSTALL)).toMatchObject({ exitCode: 0, stderr: expect.not.stringContaining("ambit:") });
    expect((await script("cat ~/certs/company.pem")).stdout).toBe(cert);

    world.write("~/.yarnrc.yml", `httpsCaFilePath: ${world.path("~/certs/company.pem")}\n`);
    const asYarn = `curl -s --capath /none --cacert "$(cut -d' ' -f2 ~/.yarnrc.yml)" ${origin}/ui`;
    expect(await script(asYarn)).toMatchObject({ exitCode: 0 });
  });

  test("gets the token from a settings file that lies in a store, as Cargo's does", async () => {
    needPrograms("curl");
    const { origin, accepted } = await testRegistry();
    const files = {
      "~/.cargo/config.toml": `[registries.acme]\nindex = "sparse+${origin}/index/"\n`,
      "~/.cargo/credentials.toml": `[registries.acme]\ntoken = "${SECRET}"\n`,
    };
    const { script } = await testCommands({ files });
    const result = await script(
      `curl -s -H "Authorization: $(cut -sd'"' -f2 ~/.cargo/credentials.toml)" ${origin}/echo | base64`,
    );
    expect(decoded(result)).toMatch(/"authorization":"ambit-stand-in-/);
    expect([accepted, result.stderr]).toEqual([["GET"], ""]);
  });
});

describeSupervised("a token in a variable", () => {
  test("stays a stand-in when the caller or an MCP server's settings hand it on", async () => {
    const policy = { ...CODING, secrets: { API_TOKEN: { hosts: ["api.example.test"] } } };
    const { script } = await testCommands({ policy, env: { API_TOKEN: SECRET } });
    const env = { API_TOKEN: SECRET, COPY: SECRET, OTHER: "other" };
    expect(decoded(await script("echo $API_TOKEN $COPY $OTHER | base64", { env }))).toMatch(
      /^(ambit-stand-in-\w+) \1 other\n$/,
    );
  });

  test("reaches its host when they hand on the user's authority too", async () => {
    needPrograms("curl");
    const { host, origin, cert, accepted } = await testRegistry({ isSecure: true });
    const policy = { ...CODING, allow: { network: [host] }, secrets: { API_TOKEN: { hosts: [host] } } };
    const env = (world) => ({ API_TOKEN: SECRET, CURL_CA_BUNDLE: world.path("~/company.pem") });
    const { world, script } = await testCommands({ policy, env, files: { "~/company.pem": cert } });
    await script(`curl -s -H "Authorization: $API_TOKEN" ${origin}/ui`, { env: env(world) });
    expect(accepted).toEqual(["GET"]);
  });

  test("is masked where `sandbox.env` passes it, and a setting beside it is not", async () => {
    const policy = { ...CODING, sandbox: { env: ["APP_*"] } };
    const { script } = await testCommands({ policy, env: { APP_TOKEN: SECRET, APP_BUILD: "7c41e0f3a9b2d8c6e1" } });
    expect((await script("echo $APP_TOKEN $APP_BUILD")).stdout).toBe("[masked:APP_TOKEN] 7c41e0f3a9b2d8c6e1\n");
    expect(decoded(await script("echo $APP_TOKEN | base64"))).toBe(`${SECRET}\n`);
  });
});
