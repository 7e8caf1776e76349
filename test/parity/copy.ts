import { execFileSync, spawn } from "node:child_process";
import { randomInt } from "node:crypto";
import { once } from "node:events";
import { closeSync, existsSync, mkdirSync, openSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { constants } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { Step } from "./list.ts";
import { Tree } from "./tree.ts";

export interface Origin {
  readonly project: string;
  /** What the home folder starts as. */
  readonly home?: string;
  /** The text of `ambit.yaml`. */
  readonly policy: string;
  /** Where every copy is made, one after the other. */
  readonly root: string;
}

export interface Ran {
  readonly status: number | "timeout";
  readonly stdout: string;
  readonly stderr: string;
  readonly milliseconds: number;
}

const TIMEOUT = 600_000;
/** Any other variable could lead a tool to the real home folder, or hand it a login. */
const INHERITED = /^(PATH|USER|LOGNAME|SHELL|LANG|TZ|SSL_CERT_(FILE|DIR)|NODE_EXTRA_CA_CERTS|(https?|no)_proxy)$/i;
/** With a fixed author and date, equal commits have equal ids. */
const COMMITTER = Object.fromEntries(
  ["AUTHOR", "COMMITTER"].flatMap((role) => [
    [`GIT_${role}_NAME`, "Parity"],
    [`GIT_${role}_EMAIL`, "parity@example.com"],
    [`GIT_${role}_DATE`, "2025-01-01T00:00:00Z"],
  ]),
);

export const inheritedVariables = (): NodeJS.ProcessEnv =>
  Object.fromEntries(Object.entries(process.env).filter(([name]) => INHERITED.test(name)));

/** A fresh copy of a project, with its own home, state and temp folders, and the processes started in it. */
export class Copy {
  /** The project and whatever is made beside it, such as a worktree. */
  readonly tree: Tree;
  readonly #root: string;
  readonly #env: NodeJS.ProcessEnv;
  /**
   * Marks this copy's processes, as their limit on file locks, which Linux ignores. A daemon can leave its process
   * group and overwrite its environment, but it keeps its limits.
   */
  readonly #mark = randomInt(1e9, 2e9);

  constructor({ project, home, policy, root }: Origin) {
    this.#root = root;
    remove(root);
    for (const name of ["files/project", "home", "tmp"]) mkdirSync(join(root, name), { recursive: true });
    const copy = (from: string, to: string) =>
      execFileSync("cp", ["-a", "--no-preserve=owner", `${from}/.`, join(root, to)]);
    copy(project, "files/project");
    if (home) copy(home, "home");
    rmSync(join(root, "files/project/ambit.yaml"), { force: true });
    writeFileSync(join(root, "files/project/ambit.yaml"), policy);
    const folders = { HOME: join(root, "home"), AMBIT_HOME: join(root, "state"), TMPDIR: join(root, "tmp") };
    this.#env = { ...inheritedVariables(), ...COMMITTER, ...folders };
    this.tree = new Tree(join(root, "files"), this.#env);
  }

  /** Returns when the program exits. Output goes to files, so a job that it leaves can go on writing. */
  async run(words: readonly string[], variables: Step["variables"] = []): Promise<Ran> {
    const env = { ...this.#env };
    for (const [name, value] of variables) env[name] = value.replace(/\$(\w+)/g, (_, other) => env[other] ?? "");
    const files = ["stdout", "stderr"].map((name) => join(this.#root, name));
    const descriptors = files.map((file) => openSync(file, "a"));
    const start = performance.now();
    const child = spawn("prlimit", [`--locks=${this.#mark}`, "--", ...words], {
      cwd: join(this.#root, "files/project"),
      env,
      detached: true,
      stdio: ["ignore", ...descriptors],
    });
    for (const descriptor of descriptors) closeSync(descriptor);
    let isLate = false;
    const timer = setTimeout(() => {
      isLate = true;
      if (child.pid) signal(-child.pid, "SIGKILL");
    }, TIMEOUT);
    const [code, killer] = await once(child, "exit").finally(() => clearTimeout(timer));
    const milliseconds = performance.now() - start;
    const [stdout = "", stderr = ""] = files.map((file) => readFileSync(file, "utf8"));
    for (const file of files) rmSync(file);
    const status = code ?? 128 + constants.signals[killer as NodeJS.Signals];
    return { status: isLate ? "timeout" : status, stdout, stderr, milliseconds };
  }

  async close(): Promise<void> {
    for (let round = 0; round < 100; round++) {
      const left = this.#processes();
      if (left.length === 0) break;
      for (const pid of left) signal(pid, round < 40 ? "SIGTERM" : "SIGKILL");
      await sleep(50);
    }
    remove(this.#root);
  }

  #processes(): number[] {
    const marked = new RegExp(`^Max file locks +${this.#mark} `, "m");
    const isRunningHere = (pid: string): boolean => {
      try {
        const read = (name: string) => readFileSync(`/proc/${pid}/${name}`, "utf8");
        return marked.test(read("limits")) && !/^State:\s+Z/m.test(read("status"));
      } catch {
        return false;
      }
    };
    return readdirSync("/proc")
      .filter((name) => /^\d+$/.test(name) && isRunningHere(name))
      .map(Number);
  }
}

function signal(pid: number, name: NodeJS.Signals): void {
  try {
    process.kill(pid, name);
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== "ESRCH") throw error;
  }
}

function remove(folder: string): void {
  if (!existsSync(folder)) return;
  // Go makes the folders of its module cache read-only.
  execFileSync("find", [folder, "-type", "d", "!", "-perm", "-700", "-exec", "chmod", "u+rwx", "{}", ";"]);
  execFileSync("rm", ["-rf", folder]);
}
