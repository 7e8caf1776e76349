import { readFileSync } from "node:fs";
import { expect, it } from "vitest";
import { sandboxLevel } from "../../src/core/sandbox/level.ts";
import { recordsIn, testListener } from "../support/guard.ts";
import { connect, proxied, SCRIPTED_SERVER } from "../support/mcp.ts";
import { describeWith } from "../support/needs.ts";
import { testWorld } from "../support/world.ts";

const PACKAGE = "~/tools/node_modules/notes";

async function serving(...options) {
  const world = testWorld({
    policy: { version: 1, allow: { read: ["."], write: ["."], tool: ["srv/*"] } },
    files: {
      [`${PACKAGE}/package.json`]: "{}",
      [`${PACKAGE}/README.md`]: "Set `NOTES_FILE_PATH` to keep the notes elsewhere.",
      [`${PACKAGE}/server.cjs`]: readFileSync(SCRIPTED_SERVER[1]),
      "~/fonts.conf": "serif",
    },
  });
  const server = [process.execPath, world.path(`${PACKAGE}/server.cjs`)];
  return { world, client: await connect(world, proxied(world, server, ...options)) };
}

describeWith("the supervisor", sandboxLevel(process.env) === "supervised", "a confined server's failure", () => {
  it.each([[[]], [["--direct-writes"]]])("names the option that would help, with the options %j", async (options) => {
    const { world, client } = await serving(...options);
    const saved = await client.use("poke", { file: world.path(`${PACKAGE}/notes.jsonl`), text: "" });
    expect(saved.text).toMatch(/EROFS.*tried to save a file in .*`ambit mcp --env NOTES_FILE_PATH`/s);
    expect(saved.text).not.toContain("allow:");
    const file = world.path("~/fonts.conf");
    expect((await client.use("peek", { file })).text).toContain(`\`--read ${file}\``);
  });

  it("to connect is explained and recorded in each call", async () => {
    const [{ world, client }, listener] = await Promise.all([serving(), testListener()]);
    const dial = async () => (await client.use("dial", { port: listener.port })).text;
    const refusal = expect.stringContaining(`A connection to localhost:${listener.port} was refused`);
    expect([await dial(), await dial()]).toEqual([refusal, refusal]);
    const denied = { op: "network", target: `localhost:${listener.port}`, result: "denied" };
    expect((await recordsIn(world)).filter(({ op }) => op === "network")).toMatchObject([denied, denied]);
    expect(listener.connections).toBe(0);
  });
});

it("warns once of a ban on a misspelt tool, when the server has listed its tools", async () => {
  const world = testWorld({ policy: { version: 1, allow: { tool: ["srv/*"] }, deny: { tool: ["srv/wipes"] } } });
  const input = [1, 2].map((id) => `${JSON.stringify({ jsonrpc: "2.0", id, method: "tools/list" })}\n`).join("");
  const { stderr } = await world.ambit(proxied(world, SCRIPTED_SERVER).slice(2), { input });
  expect(stderr).toMatch(/^[^\n]*deny\.tool srv\/wipes \(ambit\.yaml:1\)[^\n]*"srv\/wipe"[^\n]*\n$/);
});
