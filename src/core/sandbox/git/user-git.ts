import { isAbsolute, resolve } from "node:path";
import { readGit } from "../../git/git.ts";
import { isWithinAny } from "../../model/paths.ts";
import type { Environment } from "../../os/places.ts";
import { realPathOrItself } from "../../os/resolve.ts";
import type { Policy } from "../../policy/policy.ts";
import { startsProgram } from "../../shell/programs/git/settings.ts";

/** These would lead git back to a repository's own settings, print a login, or ask at a terminal. */
const DROPPED = /^(?:GIT_(?:DIR|WORK_TREE|COMMON_DIR|CONFIG\w*|TRACE\w*|CURL_VERBOSE|PROTOCOL)|GPG_TTY)$/;
const FOR_HTTP = /^(?:credential\.|http\.|core\.askpass$)/;

export interface Setting {
  readonly key: string;
  readonly value: string;
  readonly isLocal: boolean;
}

/** Git's settings and the environment as the user made them, less all that an agent can write. */
export class UserGit {
  readonly settings: readonly Setting[];
  /** Git that is started with it, outside any repository, reads only the settings for HTTP and credentials. */
  readonly env: Environment;
  readonly #policy: Policy;

  /** `gitFolder` is the project's. Only the supervisor keeps an agent from making one with settings of its choice. */
  constructor(policy: Policy, env: Environment, gitFolder: string | undefined, isSupervised: boolean) {
    this.#policy = policy;
    this.settings = this.#read(env, gitFolder).filter(
      ({ key, value, isLocal }) =>
        isSupervised || !isLocal || !(startsProgram(key, value) || FOR_HTTP.test(key) || key.startsWith("gpg.ssh.")),
    );
    const passed = this.settings.filter(({ key }) => FOR_HTTP.test(key));
    const path = (env.PATH ?? "").split(":").filter((folder) => isAbsolute(folder) && !this.isWritable(`${folder}/x`));
    this.env = Object.fromEntries([
      ...Object.entries(env).filter(([name]) => !DROPPED.test(name)),
      ...Object.entries({ PATH: path.join(":") || "/usr/bin:/bin", GIT_TERMINAL_PROMPT: "0" }),
      ...Object.entries({ GIT_CONFIG_GLOBAL: "/dev/null", GIT_CONFIG_NOSYSTEM: "1" }),
      ["GIT_CONFIG_COUNT", String(passed.length)],
      ...passed.flatMap(({ key, value }, index) => [
        [`GIT_CONFIG_KEY_${index}`, key],
        [`GIT_CONFIG_VALUE_${index}`, value],
      ]),
    ]);
  }

  /** The value in force under any of these keys. */
  get(...keys: string[]): string | undefined {
    return this.settings.findLast(({ key }) => keys.includes(key))?.value;
  }

  /** Whether a credential helper is set for all addresses, or for some that may be on this host. */
  mayHaveLoginFor(host: string): boolean {
    return this.settings.some(({ key, value }) => {
      const scope = /^credential\.(.*)helper$/.exec(key)?.[1]?.toLowerCase();
      return scope !== undefined && value !== "" && (scope === "" || scope.includes("*") || scope.includes(host));
    });
  }

  /** A setting's path, as git finds it from the project. */
  path(text: string): string {
    return resolve(this.#policy.project, text.replace(/^(?:~|\$HOME|\$\{HOME\})(?=\/)/, this.#policy.home));
  }

  isWritable(path: string): boolean {
    const { temp, home, project } = this.#policy;
    // The sandbox has a temp folder of its own, but a command that names a path there shares it.
    const mayWrite = (each: string): boolean =>
      this.#policy.path("write", each, false).verdict === "allow" ||
      (isWithinAny(each, temp) && !isWithinAny(each, [home, project]));
    return mayWrite(resolve(path)) || mayWrite(realPathOrItself(path));
  }

  /** Throws if a command of the user's names a file that an agent can write, such as a script in the project. */
  vetted(command: string): string {
    const words = [
      command,
      ...(command.match(/(?<=")[^"]+(?=")|(?<=')[^']+(?=')/g) ?? []),
      ...command.split(/[\s"'=!;]+/),
    ];
    const named = words.find((word) => /^(?:~|\.\.?|\$\{?HOME\}?)?\//.test(word) && this.isWritable(this.path(word)));
    if (named) throw new Error(`Git's settings name ${named}, which an agent can change. The user can move it.`);
    return command;
  }

  #read(env: Environment, gitFolder: string | undefined): Setting[] {
    const variables = { GIT_DIR: gitFolder ?? "/dev/null" };
    const rows = readGit(this.#policy.project, ["config", "-z", "--list", "--show-scope", "--show-origin"], {
      env,
      variables,
    });
    const settings: Setting[] = [];
    for (let at = 0; rows && at < rows.length; at += 3) {
      const [scope, origin = "", row = ""] = rows.slice(at, at + 3);
      const [key = "", ...lines] = row.split("\n");
      if (!origin.startsWith("file:")) continue;
      if (!this.isWritable(this.path(origin.slice("file:".length)))) {
        const value = lines.length > 0 ? lines.join("\n") : "true";
        settings.push({ key, value, isLocal: scope === "local" || scope === "worktree" });
      } else if (/^include(?:if)?\./.test(key)) break; // An agent may have chosen the files that follow.
    }
    return settings;
  }
}
