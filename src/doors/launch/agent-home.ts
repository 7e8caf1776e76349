import { existsSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { unlessThrown } from "../../core/model/errors.ts";
import { isFields } from "../../core/model/fields.ts";
import { isWithin } from "../../core/model/paths.ts";
import { namesIn, pathsIn, reachableTarget } from "../../core/os/entries.ts";
import { PinnedFolder } from "../../core/os/pinned.ts";
import { type Environment, privateFolder, stateFolder } from "../../core/os/places.ts";
import { realPath } from "../../core/os/resolve.ts";
import type { Policy } from "../../core/policy/policy.ts";
import type { BindMount } from "../../core/sandbox/mounts/mounts.ts";
import { rightsKey } from "../../core/sandbox/workload.ts";
import { secureFileKey } from "../../core/state/file-key.ts";
import { replaceFile } from "../../core/state/json-file.ts";
import { AGENT_HOMES } from "../../core/state/layout.ts";
import type { AgentNeeds } from "./known-agents.ts";
import { contentAt, type FileContent, isNewer, PrivateFiles } from "./private-files.ts";

const SETTINGS_FILE = /\.(jsonc?|toml)$|\/\.env$/;
/** Instructions, and scripts such as a status line. */
const MADE_BY_USER = /\.(md|[cm]?[jt]s|py|sh)$/;

/**
 * The home of one agent in one project. It keeps its conversations there, reads the user's settings, and has a copy
 * of their login. A renewed login is all that ever goes back.
 */
export class AgentHomeFolder {
  readonly holder: string;
  readonly folders: readonly BindMount[];
  readonly #needs: AgentNeeds | undefined;
  readonly #files: PrivateFiles;
  readonly #project: string;

  constructor(policy: Policy, env: Environment, agent: string, needs: AgentNeeds | undefined) {
    const name = `${agent.replace(/[^\w-]/g, "_").slice(0, 40)}-${secureFileKey(`${agent} ${rightsKey({ policy, origin: {} })}`)}`;
    this.holder = realpathSync(privateFolder(stateFolder(env), AGENT_HOMES.path, name));
    this.#needs = needs;
    this.#project = policy.project;
    const top = privateFolder(this.holder, "own");
    this.#files = new PrivateFiles(() => PinnedFolder.open(top));
    this.folders = (needs?.folders ?? []).map((at) => {
      this.#files.makeFolderOf(`${at}/entry`);
      return { source: top + at, at, writable: true };
    });
  }

  /** The user's files and folders that the agent may read. */
  get shown(): string[] {
    const { folders: [folder] = [], settings = "", shared = [] } = this.#needs ?? {};
    if (!folder) return [];
    const names = unlessThrown(() => namesIn(folder)) ?? [];
    const texts = this.settingsText;
    const isShown = (name: string): boolean =>
      settings.split(" ").includes(name) || MADE_BY_USER.test(name) || texts.includes(`${basename(folder)}/${name}/`);
    return [...names.filter(isShown).map((name) => join(folder, name)), ...shared.filter((path) => existsSync(path))];
  }

  /** The text of the user's own settings. */
  get settingsText(): string {
    const { folders: [folder = ""] = [], settings = "", copies = {} } = this.#needs ?? {};
    const files = [...settings.split(" ").map((name) => join(folder, name)), ...Object.keys(copies)];
    return files
      .filter((file) => SETTINGS_FILE.test(file) && !file.endsWith("/.claude.json"))
      .flatMap((file) => unlessThrown(() => readFileSync(file, "utf8")) ?? [])
      .join("\n");
  }

  /** Where a file that the agent sees at `path` lies outside its sandbox. */
  outsidePath(path: string): string {
    const folder = this.folders.find(({ at }) => isWithin(path, at));
    return folder ? folder.source + path.slice(folder.at.length) : path;
  }

  /** Brings the copies up to date, before the agent starts. */
  furnish(): void {
    const { folders: [folder = ""] = [], settings = "", copies = {} } = this.#needs ?? {};
    // Only the user's settings count, and none that an earlier run made for itself.
    for (const path of settings.split(" ").map((name) => join(folder, name)))
      if (folder && !existsSync(path)) this.#files.remove(path);
    for (const [real, copy] of Object.entries(copies)) {
      const names = reachableTarget(real)?.isDirectory() ? pathsIn(real).map((path) => path.slice(real.length)) : [""];
      for (const name of names) this.#copyIn(real + name, copy + name);
    }
    this.syncLogins();
  }

  /** A renewed token often voids the old one, so both sides must get it soon. */
  syncLogins(): void {
    for (const login of this.#needs?.logins ?? []) {
      this.#copyIn(login, login);
      const real = reachableTarget(login);
      if (!real || !isNewer(this.#files.stats(login), real)) continue;
      const [old, renewed] = [readFileSync(login), this.#files.read(login)?.bytes];
      if (renewed && !renewed.equals(old) && shapeOf(renewed) === shapeOf(old)) replaceFile(realPath(login), renewed);
    }
  }

  /** The newer of the two stays. A copy goes with its original, as after logging out. */
  #copyIn(real: string, copy: string): void {
    const mark = join(this.holder, `copied-${secureFileKey(real)}`);
    const stats = reachableTarget(real);
    if (!stats && existsSync(mark)) {
      this.#files.remove(copy);
      rmSync(mark, { force: true });
    }
    const content = isNewer(stats, this.#files.stats(copy)) && contentAt(realPath(real));
    if (!content) return;
    this.#files.write(copy, real.endsWith("/.claude.json") ? withOnlyProject(content, this.#project) : content);
    writeFileSync(mark, "");
  }
}

/** The keys of a JSON file and the types of its values. A login with others could name a command or a server. */
function shapeOf(bytes: Buffer): string {
  const typed = (_key: string, value: unknown): unknown =>
    isFields(value) ? Object.fromEntries(Object.entries(value).sort()) : Array.isArray(value) ? "list" : typeof value;
  return unlessThrown(() => JSON.stringify(JSON.parse(bytes.toString()), typed)) ?? `${bytes}`;
}

/** Claude Code keeps the servers of all projects in one file, with their keys. */
function withOnlyProject(content: FileContent, project: string): FileContent {
  const all = unlessThrown(() => JSON.parse(content.bytes.toString()));
  if (!isFields(all) || !isFields(all.projects)) return content;
  const own = Object.entries(all.projects).filter(([folder]) => isWithin(folder, project) || isWithin(project, folder));
  return { ...content, bytes: Buffer.from(JSON.stringify({ ...all, projects: Object.fromEntries(own) })) };
}
