// Gemini CLI and Qwen Code search with ripgrep if they can. Otherwise they try `git grep`, and where that fails,
// `grep -r` and then code of their own. Those read hidden files, and the last two read ignored files as well.
import { existsSync, statSync } from "node:fs";
import { basename, join } from "node:path";
import { readGit } from "../../../core/git/git.ts";
import type { Effect, Walk } from "../../../core/model/effect.ts";
import type { Fields } from "../../../core/model/fields.ts";
import { startingFrom } from "../../../core/model/paths.ts";
import { folderHolding } from "../../../core/os/places.ts";
import { readText } from "../../settings/settings-file.ts";
import { optionalText } from "../fields.ts";
import { hostFolder } from "../folders.ts";
import type { Action, ToolContext, ToolReader } from "../host.ts";
import { rootsIn, searchFiles } from "./readers.ts";
import { startOfGlob } from "./search.ts";

interface SearchArguments {
  readonly host: "gemini" | "qwen";
  readonly folder: string;
  readonly glob: string;
}

const SYSTEM_SETTINGS = { gemini: "/etc/gemini-cli", qwen: "/etc/qwen-code" };
/** Qwen brings its own ripgrep. Gemini takes one only from the system's folders. */
const SYSTEM_RIPGREP = /^(\/usr|\/usr\/local|\/opt\/homebrew)?\/bin$/;

const WITHOUT_GIT: Walk = { excludeFolders: [".git", "node_modules"] };
const WITH_GIT: Walk = { skipIgnored: "git", excludeFolders: [".git"] };

/** A hook is not told which way the host takes, so the search reads what either would. */
export function searchWithFallback(names: SearchArguments): ToolReader {
  const withRipgrep = searchFiles({ ...names, walk: (input) => ({ skipHidden: true, skipIgnored: !input.no_ignore }) });
  return (input, context) => {
    const without = rootsIn(input, names.folder, context).flatMap((root) => fallbackReads(root, input, names, context));
    const { call } = withRipgrep(input, context) as Action;
    return { call: { ...call, effects: [...(call.effects ?? []), ...without] } };
  };
}

function fallbackReads(root: string, input: Fields, names: SearchArguments, context: ToolContext): Effect[] {
  const glob = optionalText(input, names.glob) ?? "";
  const repository = folderHolding(".git", root);
  const isLastResort =
    mayLackRipgrep(names, context) && !(repository && gitAccepts(repository, root, input, glob, context));
  const walk = isLastResort ? { ...WITHOUT_GIT, followLinks: true } : repository ? WITH_GIT : WITHOUT_GIT;
  const read = (target: string, name?: string): Effect => ({
    op: "read",
    target,
    reach: "tree",
    walk: name ? { ...walk, include: [name] } : walk,
  });

  // Only to ripgrep does this leave files out. To the others it is the start of a name.
  if (/^![^(]/.test(glob)) return [read(root, glob)];
  // To git, a colon begins a special form, such as `:/` for the whole repository.
  if (glob === "" || glob.startsWith(":")) return [read(glob ? (repository ?? root) : root)];
  const start = startOfGlob(glob, names.folder);
  if (start === glob) return [read(root, basename(glob)), read(startingFrom(root, glob))];
  // Git's `*` matches slashes too, so only a glob's ending narrows the search.
  const [ending] = /\*([\w.-]+|\.\{[\w.,-]+\})$/.exec(glob) ?? [];
  return [read(start ? startingFrom(root, start) : root, ending)];
}

function mayLackRipgrep({ host }: SearchArguments, { cwd, env }: ToolContext): boolean {
  const folders = [hostFolder(host, env), join(cwd, `.${host}`), SYSTEM_SETTINGS[host]];
  if (folders.some((folder) => /ripgrep"\s*:\s*false/i.test(readText(join(folder, "settings.json")) ?? "")))
    return true;
  const first = (env.PATH ?? "").split(":").find((folder) => existsSync(join(folder, "rg")));
  return host === "gemini" && !SYSTEM_RIPGREP.test(first ?? "");
}

/** Git fails in another user's repository, and on a pattern such as `(?:a|b)`. `rev-list` compiles it as `grep` does. */
function gitAccepts(repository: string, root: string, input: Fields, glob: string, { env }: ToolContext): boolean {
  const folder = statSync(root, { throwIfNoEntry: false })?.isDirectory() ? root : repository;
  const args = ["rev-list", "-n0", "--all", "-E", "-i", `--grep=${optionalText(input, "pattern") ?? ""}`];
  return (
    statSync(repository).uid === process.getuid?.() &&
    readGit(folder, [...args, "--", glob || "."], { env }) !== undefined
  );
}
