import { execFileSync, spawnSync } from "node:child_process";
import { join } from "node:path";
import { expect, onTestFinished } from "vitest";

/** A real terminal for a world: a tmux server of its own, which ends with the test. */
export function terminalIn(world) {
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
    type: (line) => [tmux("send-keys", "-l", line), tmux("send-keys", "Enter")],
    resize: (columns, rows) => tmux("resize-window", "-x", `${columns}`, "-y", `${rows}`),
    close: () => tmux("kill-server"),
  };
}
