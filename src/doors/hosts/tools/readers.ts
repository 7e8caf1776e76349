import { resolve } from "node:path";
import type { Effect, TextEdit, Walk } from "../../../core/model/effect.ts";
import type { Fields } from "../../../core/model/fields.ts";
import type { Operation } from "../../../core/model/operation.ts";
import { startingFrom } from "../../../core/model/paths.ts";
import { requestTo } from "../../../core/policy/request-readings.ts";
import { optionalText, requiredText, textsIn } from "../fields.ts";
import type { Action, ToolContext, ToolReader } from "../host.ts";
import { patchEffects } from "./patch.ts";
import { globOfType, ripgrepWalk, splitGlob, startOfGlob } from "./search.ts";

/** A call is named after its first effect. */
export function doing(effects: readonly Effect[], input?: Fields): Action {
  const [{ op, target }] = effects as [Effect];
  return { call: { op: op as Operation, target, effects, input } };
}

interface ShellArguments {
  readonly folder?: string;
  readonly isBackground?: (input: Fields) => unknown;
}

export function shell({ folder, isBackground }: ShellArguments = {}): ToolReader {
  return (input, { cwd }) => {
    const written = folder && optionalText(input, folder);
    const call = { op: "shell", target: requiredText(input, "command"), cwd: resolve(cwd, written ?? "") } as const;
    return { call, background: Boolean(isBackground?.(input)) };
  };
}

/** The names that an argument may have. Each one that is there is decided. */
type Keys = [string, ...string[]];

function filesIn(input: Fields, keys: Keys, { paths }: ToolContext): string[] {
  const given = keys.filter((key) => input[key] !== undefined);
  return (given.length > 0 ? given : keys).flatMap((key) => paths(requiredText(input, key)));
}

export function readFile(...keys: Keys): ToolReader {
  return (input, context) => doing(filesIn(input, keys, context).map((target) => ({ op: "read", target })));
}

export function writeFile(...keys: Keys): ToolReader {
  return (input, context) => {
    const [content] = textsIn(input.content ?? input.file_text);
    const effects = filesIn(input, keys, context).map((target): Effect => ({ op: "write", target, content }));
    return doing(effects, input);
  };
}

/** An edit also counts as a read: it shows the lines around it, and whether it matches reveals content. */
export function editFile(...keys: Keys): ToolReader {
  return (input, context) => {
    const effects = filesIn(input, keys, context).flatMap((target): Effect[] => [
      { op: "write", target, edits: editsIn(input) },
      { op: "read", target },
    ]);
    return doing(effects, input);
  };
}

/** The replacements of an edit tool, as the hosts spell them. */
function editsIn(input: Fields): TextEdit[] | undefined {
  const edits = (Array.isArray(input.edits) ? input.edits : [input]).map((edit) => ({
    from: edit?.old_string ?? edit?.oldString ?? edit?.old_str,
    to: edit?.new_string ?? edit?.newString ?? edit?.new_str,
    everywhere: Boolean(edit?.replace_all ?? edit?.replaceAll ?? edit?.allow_multiple),
  }));
  return edits.every(({ from, to }) => typeof from === "string" && typeof to === "string") ? edits : undefined;
}

export function deleteFile(...keys: Keys): ToolReader {
  return (input, context) =>
    doing(filesIn(input, keys, context).map((target) => ({ op: "delete", target, reach: "tree" })));
}

export function applyPatch(...keys: Keys): ToolReader {
  return (input, { paths }) => {
    const key = keys.find((each) => input[each] !== undefined) ?? keys[0];
    return doing(patchEffects(requiredText(input, key), paths), input);
  };
}

/** The folders in an argument that holds none, one or a list of them. */
export function rootsIn(input: Fields, key: string, { paths, cwd }: ToolContext): string[] {
  const written = [input[key] ?? []].flat().map((each) => optionalText({ [key]: each }, key) ?? ".");
  return written.length > 0 ? written.flatMap(paths) : [cwd];
}

/** Gives names only, so it is a listing of the folder in which its `pattern` starts. */
export function listFiles(folderKey: string): ToolReader {
  return (input, context) => {
    const base = startOfGlob(optionalText(input, "pattern") ?? "", folderKey);
    const starts = rootsIn(input, folderKey, context).flatMap((root) =>
      context.paths(base.startsWith("~") ? base : startingFrom(root, base)),
    );
    return doing(starts.map((target) => ({ op: "read", target })));
  };
}

interface SearchArguments {
  readonly folder: string;
  readonly glob: string;
  readonly type?: string;
  /** The entries that the host visits when no glob is given. */
  readonly walk: (input: Fields) => Walk;
}

export function searchFiles({ folder, glob, type, walk }: SearchArguments): ToolReader {
  return (input, context) =>
    doing(
      rootsIn(input, folder, context).map((target) => ({
        op: "read",
        target,
        reach: "tree",
        walk: ripgrepWalk(
          walk(input),
          optionalText(input, glob) ?? (type && globOfType(optionalText(input, type))),
          target === context.cwd,
        ),
      })),
    );
}

/** As `rg --hidden` outside `.git`, which is how most hosts search. */
export const hiddenToo = (): Walk => ({ skipIgnored: true, excludeFolders: [".git"] });

/** Reads whatever a list of globs matches, hidden and ignored files too. */
export function readGlobs(key: string): ToolReader {
  return (input, { paths }) => {
    const globs = textsIn(input[key]).map(splitGlob);
    if (globs.length === 0 || globs.some(({ rest }) => rest.includes(".."))) return undefined;
    return doing(
      globs.flatMap(({ base, rest }) =>
        paths(base).map((target): Effect => {
          const walk = { ...ripgrepWalk({}, rest || undefined, true), followLinks: true };
          return { op: "read", target, reach: "tree", walk };
        }),
      ),
    );
  };
}

/** Fetches its `url`, or without one every URL in its `prompt`. */
export const fetchUrls: ToolReader = (input) => {
  const url = optionalText(input, "url");
  return url ? doing([{ op: "network", target: url, request: requestTo(url) }], input) : fetchUrlsInProse(input);
};

/** Gemini takes each word with `://` for a URL, and hands the whole text to a model that may fetch more. */
export function fetchUrlsInProse(input: Fields): Action | undefined {
  const words = `${optionalText(input, "url") ?? ""} ${optionalText(input, "prompt") ?? ""}`.split(/\s+/);
  const urls = words
    .filter((word) => word.includes("://"))
    .map((word) => (URL.canParse(word) ? word : word.replace(/^.*?(?=https?:\/\/)|[)\]>"'`.,;:!?]{1,8}$/gi, "")));
  if (urls.length === 0) return undefined;
  return doing(
    [...new Set(urls)].map((target) => ({ op: "network", target, request: requestTo(target) })),
    input,
  );
}

/** Tools that only plan or talk. A sub-agent is one: its own calls pass the hook. */
export function quiet(names: string): Record<string, ToolReader> {
  return Object.fromEntries(names.split(/\s+/).map((name) => [name, doesNothing]));
}

/** Tools whose effects cannot be told from their arguments, such as a web search. Each is decided as a `tool`. */
export function byName(names: string): Record<string, ToolReader> {
  return Object.fromEntries(names.split(/\s+/).map((name) => [name, () => undefined]));
}

/** For a tool that reads a file only if `key` names one. */
export function readFileIfNamed(key: string): ToolReader {
  return (input, context) => (input[key] ? readFile(key) : doesNothing)(input, context);
}

export function doesNothing(_input: Fields, { tool }: ToolContext): Action {
  return { call: { op: "tool", target: tool, effects: [], needsNoRule: true }, isQuiet: true };
}
