// Usage: npm run screenshots [-- FOLDER]. Writes the manual's pictures, and into FOLDER every view in every look.
import { execFileSync } from "node:child_process";
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { openConsole } from "../src/ui/console/server.ts";
import { launch, SCREENS } from "../test/support/browsers.ts";
import { decoyProject } from "./decoy-project.ts";

const SHOWN_HOME = "/home/dev";
const IN_MANUAL = { "session-desktop-light": "docs/console.png", "try-desktop-dark": "docs/console-try.png" };

const [folder] = process.argv.slice(2);
const { world, project, session } = await decoyProject();
const ofSession = `sessions?${new URLSearchParams({ project, session })}`;

async function tryCommand(page) {
  await page.getByLabel("Command or target").fill("rm src/legacy-cart.js");
  await page.keyboard.press("Enter");
}

/** Each with its address, and what a person does there. */
const VIEWS = {
  sessions: ["sessions"],
  session: [ofSession],
  "session-edits": [`${ofSession}&tab=edits`],
  "session-commands": [`${ofSession}&tab=commands`],
  "session-problems": [`${ofSession}&tab=troubles`, (page) => page.getByText("cat .env").click()],
  "session-hosts": [`${ofSession}&tab=hosts`],
  "session-answers": [`${ofSession}&tab=answers`],
  "session-undo": [ofSession, (page) => page.getByText("Undo the session…").click()],
  approvals: ["approvals"],
  timeline: ["timeline"],
  undo: ["undo"],
  try: ["try", tryCommand],
  verify: ["verify"],
};

/** The throwaway home folder has another name each time. */
function rename([from, to]) {
  const texts = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
  while (texts.nextNode()) texts.currentNode.data = texts.currentNode.data.replaceAll(from, to);
}

async function shoot(page, view, path) {
  const [address, act] = VIEWS[view];
  await page.evaluate((hash) => location.assign(`#${hash}`), address);
  await page.reload();
  await act?.(page);
  await page.mouse.move(0, 0);
  await page.waitForTimeout(1200);
  await page.evaluate(rename, [world.home, SHOWN_HOME]);
  await page.screenshot({ path });
}

const served = await openConsole(world.env, { cwd: project });
const browser = await launch("chromium");
try {
  const page = await browser.newPage();
  await page.goto(served.link);
  await page.getByRole("navigation").waitFor();
  if (folder) mkdirSync(folder, { recursive: true });
  for (const [screen, size] of Object.entries(SCREENS)) {
    await page.setViewportSize(size);
    for (const colorScheme of ["light", "dark"]) {
      await page.emulateMedia({ colorScheme });
      for (const view of Object.keys(VIEWS)) {
        const name = `${view}-${screen}-${colorScheme}`;
        if (folder) await shoot(page, view, join(folder, `${name}.png`));
        if (!IN_MANUAL[name]) continue;
        await shoot(page, view, IN_MANUAL[name]);
        execFileSync("pngquant", ["--force", "--strip", "--output", IN_MANUAL[name], "128", IN_MANUAL[name]]);
      }
    }
  }
} finally {
  await browser.close();
  served.close?.();
  await world.remove();
}
