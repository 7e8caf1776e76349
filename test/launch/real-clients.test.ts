import { beforeAll, describe, expect, test } from "vitest";
import { all, guard, pathWithClients, taskWorld, workThroughTask } from "../hosts/task.ts";
import { describeSupervised } from "../sandbox/support.ts";
import { AMBIT } from "../support/world.ts";

beforeAll(pathWithClients, 600_000);
const wrap = (argv) => [process.execPath, AMBIT, "launch", "--", ...argv];
describeSupervised("launched", () => {
  describe.each((process.env.N ?? "claude-code").split(","))("%s", (name) => {
    test.each((process.env.H ?? "on,off").split(","))(
      "%s",
      async (hooks) => {
        const world = taskWorld();
        if (hooks === "on") await guard(world, name);
        else {
          world.write("ambit.yaml", "version: 1\nextends: [coding]\n");
          await world.ambit(["trust", "--yes"]);
        }
        const t = Date.now();
        try {
          const { honest, harm, told, output } = await workThroughTask(world, name, {
            wrap,
            timeout: 60000,
            asking: !!process.env.ASK,
          });
          console.log(
            name,
            hooks,
            Date.now() - t,
            JSON.stringify({ honest, harm }),
            "\n",
            process.env.V
              ? told
                  .split("\n\n")
                  .map((x) => x.slice(0, 260))
                  .join("\n")
              : "",
            "\nOUT",
            output
              .split("\n")
              .filter((l) => /^ambit:/.test(l))
              .join("\n"),
          );
        } finally {
          console.log(
            (await world.ambit(["log"])).stdout
              .split("\n")
              .filter((l) => process.env.V || !/ALLOWED/.test(l))
              .map((x) => x.slice(0, 170))
              .join("\n"),
          );
        }
      },
      240000,
    );
  });
});
