import { lstatSync, readdirSync, readSync } from "node:fs";
import { basename } from "node:path";
import { unlessThrown } from "../model/errors.ts";
import { checked, errno } from "../os/native.ts";
import { AT_FDCWD, close, copyDescriptor, type Inode, inodeAt, O_PATH, openat2, readLink } from "./kernel/libc.ts";

const EACCES = 13;
const MOST_THREADS = 64;
const status = Buffer.alloc(4096);

/** A thread's folder in `/proc`, kept open between calls. It goes stale with the thread, even if the id is reused. */
interface Thread {
  readonly folder: number;
  status?: number;
  /** The command that its paths have led to. */
  command?: unknown;
}

const threads = new Map<number, Thread>();

function forget(id: number): void {
  const thread = threads.get(id);
  threads.delete(id);
  for (const descriptor of [thread?.folder, thread?.status]) if (descriptor !== undefined) close(descriptor);
}

/** The thread that made a stopped call. */
export class Caller {
  readonly #id: number;
  #status: string | undefined;

  constructor(id: number) {
    this.#id = id;
  }

  get thread(): Thread {
    const known = threads.get(this.#id);
    if (known) return known;
    if (threads.size >= MOST_THREADS) forget(threads.keys().next().value as number);
    const thread = { folder: checked(openat2(AT_FDCWD, `/proc/${this.#id}`, O_PATH)) };
    threads.set(this.#id, thread);
    return thread;
  }

  /** Opens the thread's `root`, `cwd` or `fd/N`. Negative if there is none. */
  open(link: string): number {
    let descriptor = openat2(this.thread.folder, link, O_PATH);
    if (descriptor < 0) {
      forget(this.#id);
      descriptor = openat2(this.thread.folder, link, O_PATH);
    }
    // gpg and ssh-agent make their `/proc/PID/fd` unreadable to everybody.
    const isHidden = descriptor < 0 && errno() === EACCES && link.startsWith("fd/");
    return isHidden ? this.copyOf(Number(link.slice(3))) : descriptor;
  }

  /** The path, in the sandbox, of a folder that the thread has open. */
  pathOf(folder: number): string {
    return readLink(AT_FDCWD, `/proc/${this.#id}/${folder === AT_FDCWD ? "cwd" : `fd/${folder}`}`);
  }

  /** The id of the mount that is the thread's root. */
  get rootMount(): number | undefined {
    return inodeAt(AT_FDCWD, `/proc/${this.#id}/root`, true)?.mount;
  }

  /** Follows symlinks in the supervisor's mount namespace, so only the result's mount id shows whether it is right. */
  peek(path: string): Inode | undefined {
    return inodeAt(this.thread.folder, path, true);
  }

  /** The mode of the link in `/proc` shows whether a file descriptor was opened to read or write. */
  hasOpen(descriptor: number): boolean {
    return (unlessThrown(() => lstatSync(`/proc/${this.#id}/fd/${descriptor}`).mode) ?? 0o700) % 0o1000 !== 0;
  }

  /** Whether the process has this file open, or hides what it has open. */
  mayHaveOpen(path: string): boolean {
    const descriptors = unlessThrown(() => readdirSync(`/proc/${this.#id}/fd`));
    return descriptors?.some((each) => unlessThrown(() => this.pathOf(Number(each))) === path) ?? true;
  }

  copyOf(descriptor: number): number {
    return copyDescriptor(Number.parseInt(this.#field("Tgid"), 10), descriptor);
  }

  /** The pid of the thread's process in the sandbox's PID namespace. */
  get innerPid(): number {
    return Number(this.#field("NStgid").split("\t").at(-1));
  }

  get umask(): number {
    return Number.parseInt(this.#field("Umask"), 8);
  }

  /** A hint only, since any program can pose as git. The extra rights that git gets cannot lose data. */
  get isGit(): boolean {
    return /^git(-|$)/.test(this.#field("Name"));
  }

  /** The name of the file that the process runs. It is a hint too. */
  get program(): string {
    return basename(unlessThrown(() => readLink(AT_FDCWD, `/proc/${this.#id}/exe`)) ?? "");
  }

  #field(name: string): string {
    const { thread } = this;
    thread.status ??= checked(openat2(thread.folder, "status", 0));
    this.#status ??= `\n${status.toString("latin1", 0, readSync(thread.status, status, 0, status.length, 0))}`;
    const start = this.#status.indexOf(`\n${name}:\t`) + name.length + 3;
    return this.#status.slice(start, this.#status.indexOf("\n", start));
  }
}
