import { expect, test } from "vitest";
import { testCommands } from "../../test/sandbox/commands.ts";
import { CODING, isRunning, testListener, uniqueSleep } from "../../test/sandbox/support.ts";
import { describeWith, hasProgram } from "../../test/support/needs.ts";
import { SECRET } from "../../test/support/world.ts";
import { RuntimeSandbox } from "./runtime.ts";
import { Session } from "./session.ts";
import { runtimeScript } from "./trial.ts";

const isThere = runtimeScript() && (process.platform === "darwin" || ["bwrap", "socat", "rg"].every(hasProgram));
const session = (stateFolder) => new Session(stateFolder, { open: RuntimeSandbox.open });

describeWith("sandbox-runtime, with socat and ripgrep", isThere, "the adapter for macOS", () => {
  test("bounds reads and writes, passes streams, and puts back what is deleted", async () => {
    const files = { ".env": SECRET, "[id]/.env": SECRET, "~/diary": SECRET, "src/a": "a", "src/b": "b" };
    const { script, world } = await testCommands({ session, files, env: { API_TOKEN: SECRET } });
    const sleep = uniqueSleep();
    const text = `cat - src/a .env ?id?/.env ~/diary; echo -n $API_TOKEN; echo x > made; echo x > ~/out; echo >> ambit.yaml; rm src/b; ${sleep} & exit 3`;
    expect(await script(text, { input: "in " })).toMatchObject({ exitCode: 3, stdout: "in a" });
    expect([world.exists("made"), world.exists("~/out"), isRunning(sleep)]).toEqual([true, false, false]);
    expect(world.read("ambit.yaml")).toBe(JSON.stringify(CODING));
    expect(world.read("src/b")).toBe("b");
  });

  test("sends connections through Ambit's proxy", async () => {
    const [open, closed] = [await testListener(), await testListener()];
    const { script } = await testCommands({
      session,
      policy: { ...CODING, allow: { network: [`127.0.0.1:${open.port}`] } },
    });
    const { stdout, stderr } = await script(
      `curl -sS 127.0.0.1:${open.port}; curl -sf 127.0.0.1:${closed.port}; curl -s --noproxy '*' 127.0.0.1:${closed.port}`,
    );
    expect([stdout, closed.seen.connections], stderr).toEqual(["reached", 0]);
    expect(stderr).toContain("was refused");
  });
});
