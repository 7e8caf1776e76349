import { chmodSync } from "node:fs";
import { expect, test } from "vitest";
import { runAsHost } from "../../../test/support/hooks.ts";
import { testWorld } from "../../../test/support/world.ts";
import { refusalText } from "../../doors/hosts/hook.ts";
import { turnEndCommand } from "./hook-command.ts";

test.each(["claude-code", "codex", "gemini", "copilot"])(
  "at the end of %s's turn, no failure refuses",
  async (host) => {
    const world = testWorld({ files: { "~/refusal": `=${refusalText(host, new Error("broken"))}\n` } });
    const launcher = { node: world.path("~/node"), stateFolder: world.state };
    const command = turnEndCommand(host, { project: world.project, env: world.env, launcher });
    const answerOf = async (script) => {
      for (const name of ["~/node", "~/ambit"]) {
        world.write(name, `#!/bin/sh\n${script}\n`);
        chmodSync(world.path(name), 0o755);
      }
      const { status, stdout } = await runAsHost(command, world, "{}", {
        env: { PATH: `${world.home}:${world.env.PATH}` },
      });
      return [status, stdout];
    };
    expect(await answerOf("cat >/dev/null; exit 2")).toEqual([0, ""]);
    expect(await answerOf("cat ~/refusal")).toEqual([0, ""]);
    expect(await answerOf(`echo '={"systemMessage":"lost"}'`)).toEqual([0, '{"systemMessage":"lost"}\n']);
  },
);
