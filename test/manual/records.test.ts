import { expect } from "vitest";
import { createGuard } from "../../src/doors/library/guard.ts";
import { eventually, startReceiver } from "../support/receiver.ts";
import { SECRET } from "../support/world.ts";
import { testPage } from "./page.ts";

async function asAgent(world, options, work) {
  const guard = await createGuard({ cwd: world.project, env: world.env, ...options });
  await work(guard.fs).finally(() => guard.close());
}

testPage("docs/audit.md", {
  files: { ".env": `TOKEN=${SECRET}\n` },
  setup: (world) =>
    asAgent(
      world,
      {
        policy: { version: 1, extends: ["coding"], ask: { delete: ["notes.md"] } },
        agent: "build-01",
        confirm: () => true,
      },
      async (fs) => {
        await fs.writeFile("notes.md", "Notes");
        await fs.rm("notes.md");
        await expect(fs.readFile(".env")).rejects.toThrow();
      },
    ),
  after: { "--outcome refused": (_world, output) => expect(output).toMatch(/^[^\n]*DENIED[^\n]*\n.*deny\.read.*\n$/) },
});

const listeners = {};
testPage("docs/alerts.md", {
  files: { ".env": `TOKEN=${SECRET}\n` },
  async setup(world) {
    listeners.hook = await startReceiver();
    listeners.collector = await startReceiver();
    world.standIn("https://hooks.example.com", listeners.hook.url);
    world.standIn("localhost:4318", new URL(listeners.collector.url).host);
    return () => Promise.all(Object.values(listeners).map((each) => each.close()));
  },
  notRun: { isFromAmbit: "test/alerts.test.ts checks a real request with it, and a forged one" },
  instead: {
    async '"events"'(world, text) {
      await world.ambit(["run", "--", "cat", ".env"]);
      await eventually(() => expect(listeners.hook.requests).toHaveLength(1));
      expect(listeners.hook.requests[0].json).toMatchObject({ ...JSON.parse(text), id: expect.any(String) });
    },
  },
  after: { "ambit export": () => expect(listeners.collector.requests[0].body).toContain("cat .env") },
});

testPage("docs/least-privilege.md", {
  files: { "src/main.js": "", "README.md": "" },
  git: true,
  before: {
    "ambit learn": (world) =>
      asAgent(world, {}, async (fs) => fs.writeFile("src/main.js", `${await fs.readFile("src/main.js")}\n`)),
    "origin/main"(world) {
      world.git("add", "--force", "ambit.yaml");
      world.git("commit", "-m", "Add a policy");
      world.git("update-ref", "refs/remotes/origin/main", "HEAD");
      world.write("ambit.yaml", world.read("proposed.yaml"));
    },
  },
  after: { "origin/main": (_world, output) => expect(output).toContain("Narrower") },
});
