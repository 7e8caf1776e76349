import { appendFileSync, existsSync, readFileSync, realpathSync, rmSync, utimesSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { unlessThrown } from "../../core/model/errors.ts";
import { isWithin } from "../../core/model/paths.ts";
import { pathsIn, reachableTarget } from "../../core/os/entries.ts";
import { PinnedFolder } from "../../core/os/pinned.ts";
import { type Environment, privateFolder, stateFolder } from "../../core/os/places.ts";
import { realPath } from "../../core/os/resolve.ts";
import type { Policy } from "../../core/policy/policy.ts";
import type { BindMount } from "../../core/sandbox/mounts/mounts.ts";
import { rightsKey } from "../../core/sandbox/workload.ts";
import { secureFileKey } from "../../core/state/file-key.ts";
import { replaceFile } from "../../core/state/json-file.ts";
import { AGENT_HOMES } from "../../core/state/layout.ts";
import { readText } from "../settings/settings-file.ts";
import type { AgentNeeds } from "./known-agents.ts";
import { withRenewedTokens } from "./logins.ts";
import { contentAt, isNewer, PrivateFiles } from "./private-files.ts";

/**
 * The home of one agent in one project. It keeps its conversations there, and has copies of the user's settings and
 * login. A renewed token is all that ever goes back.
 */
export class AgentHomeFolder {
  readonly holder: string;
  readonly folders: readonly BindMount[];
  readonly #needs: Partial<AgentNeeds>;
  readonly #policy: Policy;
  /** The agent's own folders, each at its absolute path. */
  readonly #own: PrivateFiles;
  readonly #backedUp = new Set<string>();

  constructor(policy: Policy, env: Environment, agent: string, needs: Partial<AgentNeeds> = {}) {
    const key = secureFileKey(`${agent} ${rightsKey({ policy, origin: {} })}`);
    const name = `${agent.replace(/[^\w-]/g, "_").slice(0, 40)}-${key}`;
    this.holder = realpathSync(privateFolder(stateFolder(env), AGENT_HOMES.path, name));
    this.#needs = needs;
    this.#policy = policy;
    const top = privateFolder(this.holder, "own");
    this.#own = new PrivateFiles(() => PinnedFolder.open(top));
    this.folders = (needs.folders ?? []).map((at) => {
      this.#own.makeFolderOf(`${at}/entry`);
      return { source: top + at, at, writable: true };
    });
  }

  /** Where a file that the agent sees at `path` lies outside its sandbox. */
  outsidePath(path: string): string {
    const folder = this.folders.find(({ at }) => isWithin(path, at));
    return folder ? folder.source + path.slice(folder.at.length) : path;
  }

  /** Readies it for a launch. Only the user's settings count, and none that an earlier run made for itself. */
  furnish(): void {
    const { settings = [], copies = [], state = [] } = this.#needs;
    for (const path of settings) if (!existsSync(path)) this.#own.remove(path);
    for (const { real, copy = real, adapt } of copies) {
      const content = contentAt(realPath(real));
      const bytes = adapt ? Buffer.from(adapt(content?.bytes, this.#own.read(copy)?.bytes)) : content?.bytes;
      if (bytes) this.#own.write(copy, { bytes });
      else this.#own.remove(copy);
    }
    for (const path of state.flatMap((each) => (reachableTarget(each)?.isDirectory() ? pathsIn(each) : each)))
      this.#refresh(path, true);
    this.syncLogins();
    this.#clearLoans();
  }

  /** A renewed token often voids the old one, so both sides must get it soon. Gives the files that it has changed. */
  syncLogins(): string[] {
    return (this.#needs.logins ?? []).filter((login) => {
      this.#refresh(login, false);
      const real = reachableTarget(login);
      const copy = real && isNewer(this.#own.stats(login), real) ? this.#own.read(login) : undefined;
      const old = copy && readFileSync(login);
      const renewed = copy && old && withRenewedTokens(old, copy.bytes);
      if (!renewed) return false;
      if (!this.#backedUp.has(login)) replaceFile(join(this.holder, `before-renewal-${basename(login)}`), old);
      this.#backedUp.add(login);
      replaceFile(realPath(login), renewed);
      utimesSync(login, copy.stats.atime, copy.stats.mtimeMs / 1000);
      return true;
    });
  }

  /** Has a file that is lent for one yes removed before the next launch, however this one ends. */
  noteLoan(path: string): void {
    appendFileSync(join(this.holder, "lent"), `${path}\0`);
  }

  #clearLoans(): void {
    const [list, { home }] = [join(this.holder, "lent"), this.#policy];
    const privateHome = new PrivateFiles(() => PinnedFolder.open(join(this.holder, "home")));
    for (const path of (readText(list) ?? "").split("\0").filter((each) => isWithin(each, home) && existsSync(each))) {
      privateHome.remove(path.slice(home.length));
      this.#own.remove(path);
    }
    rmSync(list, { force: true });
  }

  /** Copies a file in if it is the newer. A copy goes with its original, as after logging out. */
  #refresh(path: string, keepsOwnVersion: boolean): void {
    const mark = join(this.holder, `copied-${secureFileKey(path)}`);
    const [stats, copied] = [reachableTarget(path), reachableTarget(mark)];
    const isStale = stats ? isNewer(stats, this.#own.stats(path)) : copied !== undefined;
    if (!isStale) return;
    const [content, own] = [contentAt(realPath(path)), this.#own.read(path)];
    if (keepsOwnVersion && own && isNewer(own.stats, copied) && !content?.bytes.equals(own.bytes))
      this.#own.write(`${path}.${Math.round(own.stats.mtimeMs)}.replaced`, own);
    if (content) this.#own.write(path, content);
    else this.#own.remove(path);
    if (content) writeFileSync(mark, "");
    else unlessThrown(() => rmSync(mark));
  }
}
