import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { afterAll, beforeAll, expect, onTestFinished } from "vitest";
import { openConsole } from "../../src/ui/console/server.ts";
import { BROWSERS, launch, SCREENS } from "./browsers.ts";
import { describeWith } from "./needs.ts";
import { AMBIT } from "./world.ts";

const PATIENCE_MS = 20_000;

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

/**
 * A suite that shares one page. It is given `visit(world, view)`, which serves that world's console in this process,
 * or takes the link of one that runs, and opens the page there.
 */
export function describeInBrowser(name, screen, suite) {
  describeWith(name, BROWSERS[name] !== undefined, `in ${name}, at ${screen} width`, () => {
    let browser: Awaited<ReturnType<typeof launch>>;
    let page: Awaited<ReturnType<typeof browser.newPage>>;
    const faults = [];
    beforeAll(async () => {
      browser = await launch(name);
      page = await (await browser.newContext()).newPage();
      page.setDefaultTimeout(PATIENCE_MS);
      page.on("pageerror", (error) => faults.push(error.message));
      page.on("console", (message) => /Security.Policy|Trusted/.test(message.text()) && faults.push(message.text()));
      page.on("request", (request) => new URL(request.url()).hostname === "127.0.0.1" || faults.push(request.url()));
    });
    afterAll(() => browser?.close());

    suite(async (world, view = undefined, { link = undefined, policy = world.policy } = {}) => {
      const served = link
        ? { link }
        : await openConsole(world.env, { cwd: world.project, policy: policy || undefined });
      onTestFinished(() => {
        served.close?.();
        expect(faults.splice(0)).toEqual([]);
      });
      await page.setViewportSize(SCREENS[screen]);
      await page.goto(served.link);
      await page.getByRole("navigation", { name: "Views" }).waitFor();
      if (view) await page.evaluate((hash) => location.replace(`#${hash}`), view);
      return page;
    });
  });
}

export const button = (page, name) => page.getByRole("button", { name, exact: true });
export const sees = (page, text) => page.getByText(text).first().waitFor();
export const shows = (read) => expect.poll(read, { timeout: PATIENCE_MS });

/** Presses a key once the button that it stands for is ready. */
export async function press(page, key, name) {
  await page.getByRole("button", { name, disabled: false }).first().waitFor();
  await page.keyboard.press(key);
}
