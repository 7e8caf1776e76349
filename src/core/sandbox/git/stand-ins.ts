import { copyFileSync, existsSync, mkdirSync, readdirSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { shellQuote } from "../../model/text.ts";
import { type Environment, INSTALL_FOLDER } from "../../os/places.ts";
import { findOnPath } from "../../os/programs.ts";

const SETTINGS = { "gpg.program": "gpg", "gpg.ssh.program": "ssh-keygen", "gpg.ssh.defaultKeyCommand": "default-key" };
const HTTP_HELPERS = ["git-remote-http", "git-remote-https"];

/** The programs that a session's confined git starts in place of those that need a login. They ask Ambit. */
export class StandIns {
  readonly folder: string;
  readonly seenAs: string;
  /** Bash statements that make git use them. */
  readonly steps: readonly string[];

  /** Writes them into `folder`, which the sandbox must see read-only. */
  constructor(folder: string, seenAs: string, env: Environment) {
    this.folder = folder;
    this.seenAs = seenAs;
    const helpers = helpersOfGit(env);
    mkdirSync(join(folder, "exec"), { recursive: true });
    copyFileSync(join(INSTALL_FOLDER, "dist/git-client.cjs"), join(folder, "client.cjs"));
    const write = (name: string, program: string): void => {
      const words = [process.execPath, `${seenAs}/client.cjs`, program].map(shellQuote).join(" ");
      const text = `#!/bin/sh\nAMBIT_NODE_OPTIONS="$NODE_OPTIONS" NODE_OPTIONS= exec ${words} "$@"\n`;
      writeFileSync(join(folder, name), text, { mode: 0o700 });
    };
    for (const name of ["ssh", ...Object.values(SETTINGS)]) write(name, name);
    // No setting replaces git's HTTP transport without changing the addresses that git prints and stores.
    for (const helper of helpers) {
      const name = helper.replace(/^.*\//, "");
      if (HTTP_HELPERS.includes(name)) write(`exec/${name}`, helper);
      else symlinkSync(helper, join(folder, "exec", name));
    }

    const settings = Object.entries(SETTINGS).map(([key, name]) => {
      const path = `${seenAs}/${name}`;
      return `'${`${key}=${key.endsWith("Command") ? shellQuote(path) : path}`.replaceAll("'", "'\\''")}'`;
    });
    // What the caller has set wins.
    const unlessSet = (name: string, value: string): string =>
      `[ -n "$${name}" ] || export ${name}=${shellQuote(value)}`;
    this.steps = [
      `export GIT_CONFIG_PARAMETERS=${shellQuote(settings.join(" "))}"\${GIT_CONFIG_PARAMETERS:+ $GIT_CONFIG_PARAMETERS}"`,
      // Git would hand the proxy's login to the user's credential helper, which cannot store it here and says so.
      `[ -z "$http_proxy" ] || GIT_CONFIG_PARAMETERS+=" 'credential.http://\${http_proxy##*@}.helper='"`,
      unlessSet("GIT_SSH_COMMAND", shellQuote(`${seenAs}/ssh`)),
      ...(helpers.length > 0 ? [unlessSet("GIT_EXEC_PATH", `${seenAs}/exec`)] : []),
    ];
  }
}

/** The files in the folder of git's own programs. */
function helpersOfGit(env: Environment): string[] {
  const git = findOnPath("git", env);
  if (!git) return [];
  const { spawnSync } = process.getBuiltinModule("node:child_process");
  const { stdout } = spawnSync(git, ["--exec-path"], {
    cwd: "/",
    env: { PATH: `${dirname(git)}:/usr/bin:/bin` },
    timeout: 5000,
  });
  const folder = String(stdout ?? "").trim();
  return existsSync(folder) ? readdirSync(folder).map((name) => join(folder, name)) : [];
}
