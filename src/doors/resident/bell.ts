import { execFileSync } from "node:child_process";
import { constants, fstatSync, openSync, readFileSync, rmSync, symlinkSync } from "node:fs";
import { Socket } from "node:net";
import { join } from "node:path";
import { reachableTarget } from "../../core/os/entries.ts";
import { fileIdentity } from "../../core/os/identity.ts";
import { INSTALL_FOLDER } from "../../core/os/places.ts";
import { systemProgram } from "../../core/os/programs.ts";

/** The file descriptors that a script holds while it waits. */
const [REPLY, REQUEST_FIFO] = [3, 5];

/**
 * A FIFO in the private state folder, to which a bash script in `bin/` writes its pid and one word. All else passes
 * through that process's own pipes, so no answer can reach another call. Only Linux has the `/proc` for it.
 */
export class Bell {
  readonly #listener: string;
  readonly #descriptor: number;
  readonly #identity: string;
  readonly #requests: Socket;

  /** A script whose request fails gets no answer, and falls back to a new Node process. */
  constructor(runFolder: string, name: string, onRequest: (pid: number, word: string) => Promise<void>) {
    const fifo = join(runFolder, `${name}.bell`);
    rmSync(fifo, { force: true });
    execFileSync(systemProgram("mkfifo", {}) ?? "mkfifo", ["-m", "600", fifo]);
    this.#listener = join(runFolder, `${name}.listener`);
    this.#descriptor = openSync(fifo, constants.O_RDWR | constants.O_NONBLOCK);
    this.#identity = fileIdentity(fstatSync(this.#descriptor));
    // Short writes to a FIFO are atomic.
    this.#requests = new Socket({ fd: this.#descriptor, writable: false }).on("data", (lines: Buffer) => {
      for (const line of lines.toString().trimEnd().split("\n"))
        onRequest(Number.parseInt(line, 10), line.slice(line.indexOf(" ") + 1)).catch(() => {});
    });
    this.listen();
  }

  /** Makes the symlink by which a script sees that this process has the FIFO open. */
  listen(): void {
    if (this.#requests.destroyed) return;
    rmSync(this.#listener, { force: true });
    symlinkSync(`/proc/${process.pid}/fd/${this.#descriptor}`, this.#listener);
  }

  /** Whether this process is a script that is still waiting. The pid alone could have been reused. */
  isHeldBy(pid: number): boolean {
    const held = reachableTarget(`/proc/${pid}/fd/${REQUEST_FIFO}`);
    return held !== undefined && fileIdentity(held) === this.#identity;
  }

  close(): void {
    rmSync(this.#listener, { force: true });
    this.#requests.destroy();
  }
}

export function openReply(pid: number): number {
  return openSync(`/proc/${pid}/fd/${REPLY}`, constants.O_WRONLY | constants.O_NONBLOCK);
}

/** The arguments of a waiting script. `undefined` if it belongs to another installation of Ambit. */
export function argumentsOf(pid: number, script: string): string[] | undefined {
  const [, , path, ...words] = readFileSync(`/proc/${pid}/cmdline`, "utf8").split("\0").slice(0, -1);
  return path === `${INSTALL_FOLDER}/bin/${script}` ? words : undefined;
}
