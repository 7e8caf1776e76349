import { unlessThrown } from "../../core/model/errors.ts";
import { type Fields, fieldsOf } from "../../core/model/fields.ts";
import { isWithin } from "../../core/model/paths.ts";
import type { Environment } from "../../core/os/places.ts";
import type { Installed } from "../../doors/launch/equipment.ts";
import { readJsonc } from "../../doors/settings/jsonc.ts";
import { type FileEdit, readText } from "../../doors/settings/settings-file.ts";
import { type KeyPath, Splicer, tableAt } from "../../doors/settings/settings-splice.ts";
import { parseToml } from "../../doors/settings/toml.ts";
import { serverTables } from "./mcp-settings.ts";

export interface WrapOptions {
  readonly project: string;
  readonly env: Environment;
  /** Reads a settings file, where other planned edits must be built upon. */
  readonly read?: (file: string) => string | undefined;
}

export interface ServerEdit extends FileEdit {
  readonly servers: readonly string[];
}

/** A local server in a host's settings. */
interface Entry {
  readonly name: string;
  readonly path: KeyPath;
  readonly settings: Fields;
  /** Its program and arguments. */
  readonly words: readonly string[];
}

/**
 * Plans to start each local server of a host through `ambit mcp`; `launcher` is the words that start Ambit.
 * Remote servers stay as they are, because the host holds their sign-in, and the hook decides their calls.
 */
export function wrapServers(
  host: string,
  options: WrapOptions & { readonly launcher: readonly string[] },
): ServerEdit[] {
  return planEdits(host, options, (entry, splicer) => {
    if (proxyStart(entry.words) >= 0) return false;
    const { env, environment, env_vars } = entry.settings;
    const variables = [...Object.keys(fieldsOf(env ?? environment)), ...(isWords(env_vars) ? env_vars : [])];
    const passed = variables.flatMap((name) => ["--env", name]);
    const wrapper = [...options.launcher, "mcp", "--name", entry.name, ...passed, "--"];
    if (isWords(entry.settings.command)) splicer.prepend(entry.path, "command", wrapper);
    else {
      if (entry.settings.args === undefined) splicer.addList(entry.path, "args", "command");
      splicer.prepend(entry.path, "args", [...wrapper.slice(1), entry.words[0] as string]);
      splicer.setString(entry.path, "command", wrapper[0] as string);
    }
    return true;
  });
}

/** Plans to start each wrapped server of a host directly again. */
export function unwrapServers(host: string, options: WrapOptions): ServerEdit[] {
  return planEdits(host, options, ({ path, settings, words }, splicer) => {
    const length = wrapperLength(words);
    if (length === 0) return false;
    if (isWords(settings.command)) splicer.dropFirst(path, "command", length);
    else {
      splicer.dropFirst(path, "args", length);
      splicer.setString(path, "command", words[length] as string);
    }
    return true;
  });
}

/**
 * A host's local servers: of a wrapped one the words after `ambit`, and of any other its command line. A repository's
 * entry counts only if it is wrapped, and only with the options that wrapping adds.
 */
export function localServers(host: string, project: string, env: Environment): Omit<Installed, "node"> {
  const [wrappedServers, directServers] = [[] as string[][], [] as (readonly string[])[]];
  for (const { file, path } of serverTables(host, project, env)) {
    const root = unlessThrown(() => parseSettings(readText(file) ?? "", file));
    for (const { words } of entriesAt(root, path)) {
      const [start, isUsers] = [proxyStart(words), !isWithin(file, project)];
      const options = words.slice(start + 1, wrapperLength(words) - 1).filter((word) => word.startsWith("-"));
      const isPlain = wrapperLength(words) > 0 && options.every((word) => word === "--name" || word === "--env");
      if (start >= 0 && (isUsers || isPlain)) wrappedServers.push(words.slice(start + 1));
      else if (isUsers) directServers.push(words);
    }
  }
  return { wrappedServers, directServers };
}

function proxyStart(words: readonly string[]): number {
  return words.findIndex((word, at) => /(^|\/)ambit(-guard|\.cjs)?$/.test(word) && words[at + 1] === "mcp");
}

/** How many words stand before the server's own command. `ambit mcp --url` has none, and so stays. */
function wrapperLength(words: readonly string[]): number {
  const start = proxyStart(words);
  return start < 0 ? 0 : words.indexOf("--", start) + 1;
}

function planEdits(
  host: string,
  options: WrapOptions,
  change: (entry: Entry, splicer: Splicer) => boolean,
): ServerEdit[] {
  const { project, env, read = readText } = options;
  const tables = serverTables(host, project, env);
  return [...new Set(tables.map((table) => table.file))].flatMap((file) => {
    const before = read(file);
    if (before === undefined) return [];
    const parse = (text: string): unknown => parseSettings(text, file);
    const splicer = new Splicer(file, before, parse);
    const root = parse(before);
    const entries = tables.filter((table) => table.file === file).flatMap(({ path }) => entriesAt(root, path));
    const servers = entries.filter((entry) => change(entry, splicer)).map((entry) => entry.name);
    return servers.length > 0 ? [{ file, before, after: splicer.text, servers }] : [];
  });
}

function entriesAt(root: unknown, table: KeyPath): Entry[] {
  return Object.entries(tableAt(root, table)).flatMap(([name, value]) => {
    const settings = fieldsOf(value);
    const words = [settings.command, settings.args ?? []].flat();
    return isWords(words) ? [{ name, path: [...table, name], settings, words }] : [];
  });
}

function isWords(value: unknown): value is string[] {
  return Array.isArray(value) && value.every((word) => typeof word === "string");
}

function parseSettings(text: string, file: string): unknown {
  return file.endsWith(".toml")
    ? parseToml(text, `${file} is not valid TOML, so it is left as it is.`)
    : readJsonc(text, file);
}
