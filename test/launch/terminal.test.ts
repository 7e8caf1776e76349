import { execFileSync } from "node:child_process";
import { expect, test } from "vitest";
import { shellQuote } from "../../src/core/model/text.ts";
import { describeSupervised } from "../sandbox/support.ts";
import { terminalIn } from "../support/terminal.ts";
import { testWorld } from "../support/world.ts";
import { launching, trustCoding } from "./support.ts";

const AGENT = `
const size = () => console.log("size " + process.stdout.columns + "x" + process.stdout.rows);
process.stdout.on("resize", size);
process.on("SIGCONT", () => console.log("resumed"));
require("fs").writeFileSync("/dev/tty", "on its own terminal\\n");
process.stdin.setRawMode(true).on("data", (key) => {
  if (String(key) === "c") process.stdin.setRawMode(false);
  console.log("key " + key.toString("hex"));
});
size();
`;

describeSupervised("a launched agent's terminal", () => {
  test("has raw mode, resizing, Ctrl-Z and Ctrl-C, and is left as it was found", async () => {
    const world = testWorld({ files: { "agent.cjs": AGENT } });
    await trustCoding(world);
    const terminal = terminalIn(world);
    const [tmux, ...args] = terminal.running(["bash", "--norc"]).slice(0, -3);
    execFileSync(tmux, args, { cwd: world.project, env: world.env, stdio: "ignore" });
    terminal.type(`stty -g > ../before; ${launching([process.execPath, "agent.cjs"]).map(shellQuote).join(" ")}`);
    await terminal.shows(/on its own terminal\s+size 160x50/);
    terminal.press("C-c");
    await terminal.shows("key 03");
    terminal.resize(100, 40);
    await terminal.shows("size 100x40");

    terminal.press("c");
    await terminal.shows("key 63");
    terminal.press("C-z");
    await terminal.shows("Stopped");
    terminal.type('fg; echo "status $?"; stty -g > ../after; echo "all $((1 + 1))"');
    await terminal.shows("resumed");
    terminal.press("C-c");
    await terminal.shows(/status 130\s+all 2/);
    expect(world.read("../after")).toBe(world.read("../before"));
  });
});
