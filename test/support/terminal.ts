import { execFileSync, spawnSync } from "node:child_process";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { expect, onTestFinished } from "vitest";
import { needPrograms } from "./needs.ts";

/** A real terminal for a world: a tmux server of its own, which ends with the test. */
export function terminalIn(world) {
  needPrograms("tmux");
  const socket = ["-S", join(world.root, "tmux"), "-f", "/dev/null"];
  const tmux = (...args) => execFileSync("tmux", [...socket, ...args], { encoding: "utf8", stdio: "pipe" });
  const screen = () => spawnSync("tmux", [...socket, "capture-pane", "-pJ"], { encoding: "utf8" }).stdout;
  onTestFinished(() => void spawnSync("tmux", [...socket, "kill-server"]));
  return {
    /** A command line that runs `argv` on the terminal, and ends when that does. */
    running: (argv) => [
      ...["tmux", ...socket, "new-session", "-d", "-x", "160", "-y", "50", ...argv],
      ...[";", "wait-for", "never"],
    ],
    screen,
    shows: (text) => expect.poll(screen, { timeout: 50_000, interval: 100 }).toMatch(text),
    press: (...keys) => tmux("send-keys", ...keys),
    /** A program may discard a key that comes just as its prompt appears, so it is pressed until the prompt goes. */
    async answer(prompt, key) {
      for (let tick = 0; prompt.test(screen()); tick++) {
        if (tick % 100 === 5) tmux("send-keys", key);
        await setTimeout(100);
      }
    },
    type: (line) => [tmux("send-keys", "-l", line), tmux("send-keys", "Enter")],
    resize: (columns, rows) => tmux("resize-window", "-x", `${columns}`, "-y", `${rows}`),
  };
}
