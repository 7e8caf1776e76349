import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { type Browser, chromium } from "playwright-core";
import { afterAll, beforeAll, expect, onTestFinished } from "vitest";
import { describeWith } from "./needs.ts";
import { AMBIT } from "./world.ts";

const CHROMIUM = spawnSync("sh", ["-c", "command -v chromium"], { encoding: "utf8" }).stdout.trim();

/** Runs `ambit console` in a world until the test ends. */
export async function startConsole(world, args = ["--policy", world.policy]) {
  const child = spawn(process.execPath, [AMBIT, "console", "--json", ...args], {
    cwd: world.project,
    env: world.env,
    stdio: ["ignore", "pipe", "inherit"],
  });
  const exited = once(child, "exit");
  onTestFinished(async () => {
    child.kill();
    await exited;
  });
  const [line] = await once(createInterface({ input: child.stdout }), "line");
  return { ...JSON.parse(line), child, exited };
}

/** A suite with a browser. It is given `visit(world)`, which starts a console and opens its link. */
export function describeInBrowser(title, suite) {
  describeWith("chromium", CHROMIUM !== "", title, () => {
    let browser: Browser;
    beforeAll(async () => {
      browser = await chromium.launch({ executablePath: CHROMIUM, args: ["--disable-gpu", "--disable-quic"] });
    });
    afterAll(() => browser?.close());

    suite(async (world) => {
      const [served, context] = await Promise.all([startConsole(world), browser.newContext()]);
      const page = await context.newPage();
      const faults = [];
      page.on("pageerror", (error) => faults.push(error.message));
      page.on("console", (message) => /Security Policy|Trusted/.test(message.text()) && faults.push(message.text()));
      page.on("request", (request) => new URL(request.url()).port === `${served.port}` || faults.push(request.url()));
      onTestFinished(async () => {
        await context.close();
        expect(faults).toEqual([]);
      });
      await page.goto(served.url);
      return { ...served, page };
    });
  });
}
