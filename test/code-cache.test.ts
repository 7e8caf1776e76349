import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { CODING, describeSupervised } from "./sandbox/support.ts";
import { testWorld } from "./support/world.ts";

describeSupervised("the resident and the supervisor", () => {
  test("each leave a code cache, which their next start accepts", async () => {
    const world = testWorld({ policy: CODING });
    world.caches.lend = () => {};
    const cachesAfterRun = async () => {
      expect(await world.ambit(["run", "--policy", world.policy, "--", "echo", "ran"])).toMatchObject({
        stdout: "ran\n",
      });
      await world.ambit(["stop"]);
      const folder = join(world.state, "cache");
      const names = readdirSync(folder).filter((name) => /^code-(resident|supervisor)-/.test(name));
      return names.map((name) => statSync(join(folder, name)).mtimeMs);
    };
    const first = await cachesAfterRun();
    expect(first).toHaveLength(2);
    expect(await cachesAfterRun()).toEqual(first);
  });
});
