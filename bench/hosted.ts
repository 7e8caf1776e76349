// A throwaway project with Ambit installed in it, and programs started as a coding agent starts them.
import { execFileSync, spawn } from "node:child_process";
import { mkdirSync, mkdtempSync, readdirSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

export const AMBIT = join(import.meta.dirname, "../bin/ambit.cjs");
export const PEER_MODULES = join(import.meta.dirname, "node_modules");

export function nativeCodex(): string {
  const vendor = join(PEER_MODULES, `@openai/codex-${process.platform}-${process.arch}/vendor`);
  return join(vendor, readdirSync(vendor)[0] ?? "", "bin/codex");
}

export interface Start {
  readonly input?: string;
  /** The output must hold this, so that a quick failure is never taken for speed. */
  readonly expected?: string;
  readonly env?: Record<string, string>;
}

export class HostedProject {
  readonly home = realpathSync(mkdtempSync(join(tmpdir(), "ambit-bench-")));
  readonly cwd = join(this.home, "project");
  readonly env = { PATH: "/usr/local/bin:/usr/bin:/bin", HOME: this.home, AMBIT_HOME: join(this.home, "state") };

  constructor(hosts: readonly string[], files: Record<string, string>) {
    for (const [name, text] of Object.entries(files)) {
      mkdirSync(join(this.cwd, name, ".."), { recursive: true });
      writeFileSync(join(this.cwd, name), text);
    }
    execFileSync("git", ["init", "-q"], { cwd: this.cwd, env: this.env });
    this.#ambit("init", ...hosts.flatMap((host) => ["--host", host]), "--no-trial", "--yes");
  }

  /** Runs a program from its start to the end of its output, and gives that. */
  run(program: string, args: readonly string[], { input = "", expected = "", env }: Start = {}): Promise<string> {
    return new Promise((done, fail) => {
      const child = spawn(program, args, { cwd: this.cwd, env: { ...this.env, ...env } });
      let [output, errors] = ["", ""];
      child.stdout.on("data", (chunk) => (output += chunk));
      child.stderr.on("data", (chunk) => (errors += chunk));
      child.on("close", (status) =>
        status === 0 && output.includes(expected)
          ? done(output)
          : fail(new Error(`${args.at(-1)}: ${status} ${output} ${errors}`)),
      );
      child.stdin.on("error", () => {}).end(input);
    });
  }

  remove(): void {
    this.#ambit("stop");
    rmSync(this.home, { recursive: true, force: true });
  }

  #ambit(...args: string[]): void {
    execFileSync(process.execPath, [AMBIT, ...args], { cwd: this.cwd, env: this.env });
  }
}
