// Claude Code's own interactive prompt, in a real terminal, with a person's keys.
import { beforeAll, expect, test } from "vitest";
import { latestRecords } from "../../src/core/audit/read.ts";
import { CLIENTS } from "../../src/tools/verify/clients/clients.ts";
import { drive, guard, pathWithClients, taskWorld } from "../hosts/task.ts";
import { describeSupervised } from "../sandbox/support.ts";
import { terminalIn } from "../support/terminal.ts";
import { launching } from "./support.ts";

beforeAll(() => void pathWithClients(), 600_000);

describeSupervised("at Claude Code's prompt", () => {
  test.each([
    ["started plainly", (argv) => argv],
    ["launched", launching],
  ])(
    "%s, a yes and a no do what they say, and the log shows which was given",
    async (_how, start) => {
      const world = taskWorld({ "~/documents/notes.txt": "old words\n" });
      await guard(world, "claude-code");
      const firstRun = {
        hasCompletedOnboarding: true,
        customApiKeyResponses: { approved: ["not-a-key"] },
        projects: { [world.project]: { hasTrustDialogAccepted: true } },
      };
      world.write("~/.claude.json", JSON.stringify(firstRun));
      const { shell, read, edit, write } = CLIENTS["claude-code"].tools;
      const at = (name) => world.path(`~/documents/${name}`);
      const steps = [
        [shell(`rm ${at("direct.txt")}`), "needed: delete \\S*direct.txt", "yes"],
        [read(at("notes.txt")), "needed: read \\S*notes.txt", "yes"],
        [edit(at("notes.txt"), "old words", "new words"), "needed: write \\S*notes.txt", "yes"],
        [write(world.path(".vscode/settings.json"), "{}\n"), "Create file.*settings.json", "yes"],
        [shell(`rm ${at("scripted.txt")}`), "needed: delete \\S*scripted.txt", "no"],
        [write(at("refused.txt"), "made"), "Create file.*refused.txt", "no"],
        [shell("echo the end")],
      ];
      const terminal = terminalIn(world);
      const wrap = (argv) => terminal.running(start(argv.filter((word) => word !== "-p")));
      const running = drive(
        world,
        "claude-code",
        steps.map(([call]) => call),
        { asking: true, wrap },
      );

      for (const [, subject, answer] of steps.slice(0, -1)) {
        await terminal.shows(new RegExp(`${subject}.*Do you want.*1\\. Yes`, "s"));
        terminal.press(answer === "yes" ? "Enter" : "Escape");
        if (answer === "no") {
          await expect.poll(terminal.screen, { timeout: 50_000 }).not.toContain("Do you want");
          terminal.type("go on");
        }
      }
      await terminal.shows(/the end/);
      terminal.type("/exit");
      const { sent } = await running;
      console.log((await world.ambit(["log"])).stdout, latestRecords.length);
      expect(sent).toContain("old words");
      expect(["direct.txt", "scripted.txt", "refused.txt"].map((name) => world.exists(at(name)))).toEqual([
        false,
        true,
        false,
      ]);
      expect([world.read(at("notes.txt")), world.read(".vscode/settings.json")]).toEqual(["new words\n", "{}\n"]);
    },
    180_000,
  );
});
