import { lstatSync, readlinkSync } from "node:fs";
import { processFile, umaskOf } from "../sandbox/processes.ts";
import { unlessUnreachable } from "../sandbox/view/host-disk.ts";
import { errno } from "../system/native.ts";
import { AT_FDCWD, copyDescriptor, O_PATH, openat2 } from "./kernel/libc.ts";

const EACCES = 13;

/** The thread that made a stopped call. */
export class Caller {
  readonly #thread: number;
  #isGit: boolean | undefined;

  constructor(thread: number) {
    this.#thread = thread;
  }

  /** Holds its `root`, `cwd` or `fd/N`. Negative if there is none. */
  open(link: string): number {
    const descriptor = openat2(AT_FDCWD, `/proc/${this.#thread}/${link}`, O_PATH);
    // gpg and ssh-agent close their folder of descriptors to everybody.
    const isHidden = descriptor < 0 && errno() === EACCES && link.startsWith("fd/");
    return isHidden ? this.copyOf(Number(link.slice(3))) : descriptor;
  }

  /** The link's own mode shows whether a descriptor was opened to read or write. */
  hasOpen(descriptor: number): boolean {
    return (unlessUnreachable(() => lstatSync(`/proc/${this.#thread}/fd/${descriptor}`).mode) ?? 0o700) % 0o1000 !== 0;
  }

  copyOf(descriptor: number): number {
    return copyDescriptor(this.#ids()[0] ?? 0, descriptor);
  }

  /** Its process, as the sandbox numbers it. */
  get innerPid(): number | undefined {
    return this.#ids().at(-1);
  }

  get umask(): number {
    return umaskOf(this.#thread);
  }

  /** A hint only, since any program can pose as git. What git is let do loses nothing. */
  get isGit(): boolean {
    this.#isGit ??= /\/git(-[a-z-]+)?$/.test(readlinkSync(`/proc/${this.#thread}/exe`));
    return this.#isGit;
  }

  /** Its process's number in each namespace, from the outermost on. */
  #ids(): number[] {
    const [, ids = ""] = /^NStgid:\s+(.*)$/m.exec(processFile(this.#thread, "status")) ?? [];
    return ids.split("\t").map(Number);
  }
}
