import { chmodSync } from "node:fs";
import { expect, onTestFinished, test } from "vitest";
import { testWorld } from "../../../test/support/world.ts";
import { DESKTOP_VARIABLES, hasDesktop } from "../../core/alerts/desktop.ts";
import { queueAsker } from "../../core/approvals/queue.ts";
import { openPipeline } from "../../core/gate/pipeline.ts";
import { systemProgram } from "../../core/os/programs.ts";
import { isInBackground } from "../../core/state/background.ts";
import { Review } from "../review/review.ts";
import { argumentsFor } from "./notification.ts";
import { Notifier } from "./notifier.ts";

async function askingWorld({ alerts = [], env = (_world) => ({}) } = {}) {
  const world = testWorld({ policy: { version: 1, ask: { tool: ["*"] }, alerts } });
  const options = { policy: world.policy, cwd: world.project, env: { ...world.env, ...env(world) } };
  const pipeline = await openPipeline({ ...options, confirm: queueAsker(world.state) });
  onTestFinished(() => pipeline.close());
  const ask = (target) => expect(pipeline.admit({ op: "tool", target })).rejects.toThrow("ambit approve");
  return { ...world, pipeline, ask };
}

/** A stand-in for the desktop's program. The bus that is named does not exist, should a real one be found first. */
function fakeDesktop(world) {
  world.write("~/bin/notify-send", `#!/bin/sh\nprintf '%s\\0' "$@" > ~/draft && mv ~/draft ~/shown\n`);
  chmodSync(world.path("~/bin/notify-send"), 0o755);
  return {
    PATH: `${world.path("~/bin")}:${world.env.PATH}`,
    DBUS_SESSION_BUS_ADDRESS: `unix:path=${world.root}/no-bus`,
  };
}

test("no test has a desktop to reach", () => {
  expect([hasDesktop(process.env), hasDesktop(testWorld().env)]).toEqual([false, false]);
  expect(DESKTOP_VARIABLES.map((name) => hasDesktop({ [name]: "set" }))).not.toContain(false);
});

test.skipIf(process.platform !== "linux" || systemProgram("notify-send", {}))(
  "a waiting request reaches the desktop as plain text (skipped where the system has its own notify-send)",
  async () => {
    const world = await askingWorld({ env: fakeDesktop });
    await world.ask('<a href="x">$(id)</a>\\074');
    await expect.poll(() => world.exists("~/shown"), { timeout: 20_000 }).toBe(true);
    expect(world.read("~/shown").split("\0")).toEqual([
      "--app-name=Ambit",
      "--",
      "Ambit: 1 request waits for you",
      'agent in project: tool &lt;a href="x"&gt;$(id)&lt;/a&gt;\\\\074\nAnswer with: ambit approvals',
      "",
    ]);

    const off = await askingWorld({ env: fakeDesktop, alerts: [{ desktop: false }] });
    await off.ask("refund");
    await off.pipeline.close();
    await new Promise((resume) => setTimeout(resume, 1000));
    expect([isInBackground(off.state, "notifier"), off.exists("~/shown")]).toEqual([false, false]);
  },
);

test("on macOS the text is an argument of the script, never a part of it", () => {
  const body = '" & (do shell script "id") & "';
  const words = argumentsFor("/usr/bin/osascript", { title: "Ambit", body });
  expect([words.slice(-2), words.slice(0, -2).join()]).toEqual([["Ambit", body], expect.not.stringContaining("shell")]);
});

test("a burst is one notification, each request is told once, and pauses grow while more come", async () => {
  const world = await askingWorld();
  const [shown, pauses] = [[], []];
  const meanwhile = [
    ["a", "b", "c", "d", "a"],
    ["a", "e"],
    ["a", "answered"],
  ];
  const desktop = {
    async show({ title, body }) {
      shown.push([title, body.split("\n").length - 1]);
      throw new Error("no bus");
    },
    async sleep(milliseconds) {
      pauses.push(milliseconds);
      for (const name of meanwhile.shift() ?? []) await world.ask(name);
      const review = new Review(world.env);
      for (const { id, target } of await review.waiting()) if (target === "answered") await review.reject(id);
    },
  };
  await new Notifier(world.env).run(desktop);
  await new Notifier(world.env).run(desktop);
  expect(shown).toEqual([
    ["Ambit: 4 requests wait for you", 3],
    ["Ambit: 5 requests wait for you", 1],
  ]);
  expect(pauses).toEqual([500, 15_000, 30_000, 500]);
});
