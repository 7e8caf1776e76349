import { expect } from "vitest";
import { clientsPath } from "../support/clients.ts";
import { testPage } from "./page.ts";

/** Without a terminal or a model, an agent can only show that it starts. test/launch has each do a task. */
async function expectToStart(world, command) {
  expect(await world.sh(`${command.trim()} --version`)).toMatch(/^\d+\.\d+\.\d+/m);
}

testPage("docs/launch.md", {
  supervised: true,
  policy: "extends: [coding]",
  files: { "~/.pi/agent/settings.json": "{}" },
  setup(world) {
    Object.assign(world.env, { PATH: clientsPath(), ANTHROPIC_API_KEY: "decoy" });
    world.standIn("api.anthropic.com", "model.invalid");
  },
  instead: { "ambit launch": expectToStart },
});
