import { expect, it } from "vitest";
import { sandboxLevel } from "../../src/core/sandbox/level.ts";
import { listeningPorts } from "../../src/core/sandbox/net/listeners.ts";
import { guardIn } from "../support/guard.ts";
import { describeWith, needPrograms } from "../support/needs.ts";
import { eventually } from "../support/receiver.ts";
import { testWorld } from "../support/world.ts";

const SERVER = `require("node:http")
  .createServer((_request, response) => response.end("served"))
  .listen(0, "127.0.0.1", function () { require("node:fs").writeFileSync("port", String(this.address().port)); });`;

async function serving(sandbox) {
  const allow = { read: [".", "$TOOLCHAINS"], write: ["."], spawn: ["node", "curl"] };
  const world = testWorld({ policy: { version: 1, allow, sandbox }, files: { "server.cjs": SERVER } });
  const guard = await guardIn(world);
  await guard.shell("node server.cjs &");
  await eventually(() => expect(world.read("port")).toMatch(/^\d+$/));
  return { guard, port: Number(world.read("port")) };
}

describeWith("bubblewrap", process.platform === "linux" && sandboxLevel(process.env) !== "none", "a job's port", () => {
  it("reaches this machine's loopback unless the policy turns that off, and the session's commands either way", async () => {
    needPrograms("curl");
    const closed = await serving({ forwardPorts: false });
    // The control starts later, so by the time that its port is forwarded the other would be too.
    const open = await serving({});
    await eventually(() => expect(listeningPorts()).toContain(open.port));
    expect(await (await fetch(`http://127.0.0.1:${open.port}`)).text()).toBe("served");
    expect((await closed.guard.shell(`curl -s http://127.0.0.1:${closed.port}`)).stdout).toBe("served");
    expect(listeningPorts()).not.toContain(closed.port);
  });
});
