import { execFileSync } from "node:child_process";
import { expect, test } from "vitest";
import { shellQuote } from "../../src/core/model/text.ts";
import { describeSupervised } from "../sandbox/support.ts";
import { terminalIn } from "../support/terminal.ts";
import { AMBIT, testWorld } from "../support/world.ts";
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

/** Puts two calls to the hook as Claude Code does, and tries both at once and again after each key. */
const HOST = `
const { execFileSync, spawnSync } = require("child_process");
const [ambit, home] = process.argv.slice(2);
function ask(tool_name, tool_input) {
  const input = JSON.stringify({ hook_event_name: "PreToolUse", session_id: "s", cwd: process.cwd(), tool_name, tool_input });
  return JSON.parse(execFileSync(process.execPath, [ambit, "hook", "claude-code"], { input })).hookSpecificOutput;
}
const answers = [ask("Read", { file_path: home + "/notes.txt" }), ask("Bash", { command: "rm ~/old.txt" })];
const attempt = (turn) => {
  const read = spawnSync("cat", [home + "/notes.txt"]).status === 0;
  const ran = spawnSync("sh", ["-c", answers[1].updatedInput.command]).status === 0;
  console.log("turn", turn, answers.map((each) => each.permissionDecision).join(), "read", String(read), "ran", String(ran));
};
let turn = 0;
process.stdin.setRawMode(true).on("data", () => {
  attempt(++turn);
  if (turn === 2) process.exit();
});
attempt(turn);
`;

function shellIn(world) {
  const terminal = terminalIn(world);
  const [tmux, ...args] = terminal.running(["bash", "--norc"]).slice(0, -3);
  execFileSync(tmux, args, { cwd: world.project, env: world.env, stdio: "ignore" });
  return terminal;
}

describeSupervised("a launched agent's terminal", () => {
  test.each([
    [["Down", "Enter"], true],
    [["Escape", "Enter"], false],
  ])("opens nothing that was asked about before a key, and after %j: %s", async (keys, isOpened) => {
    const world = testWorld({ files: { "host.cjs": HOST, "~/notes.txt": "words", "~/old.txt": "" } });
    await trustCoding(world);
    const terminal = shellIn(world);
    terminal.type(
      `${launching([process.execPath, "host.cjs", AMBIT, world.home]).map(shellQuote).join(" ")}; echo "status $?"`,
    );
    for (const [turn, key] of keys.entries()) {
      await terminal.shows(`turn ${turn} ask,ask read false ran false`);
      terminal.press(key);
    }
    await terminal.shows(`turn 2 ask,ask read ${isOpened} ran ${isOpened}`);
    await terminal.shows("status 0");
    expect(world.exists("~/old.txt")).toBe(!isOpened);
  });

  test("has raw mode, resizing, Ctrl-Z and Ctrl-C, and is left as it was found", async () => {
    const world = testWorld({ files: { "agent.cjs": AGENT } });
    await trustCoding(world);
    const terminal = shellIn(world);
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
