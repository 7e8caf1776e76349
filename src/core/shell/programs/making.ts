import { posix } from "node:path";
import { isSureFolder } from "../directories.ts";
import type { Invocation } from "../invocation.ts";
import type { Arguments } from "../options.ts";
import type { Programs } from "../program.ts";
import { concatenate, known, oneOf, type Value } from "../value.ts";

const MOST_REMEMBERED = 32;

/** Programs that create a file or folder which later parts of a command rely on. */
export const makingPrograms = (): Programs => ({
  mkdir: {
    operands: "folder...",
    flags: "-[pv] --parents --verbose",
    options: { text: "-m --mode" },
    refine(call, given) {
      if (given.has("-p --parents")) makeFoldersOnTheWay(call, given);
      rememberFolders(call, given);
    },
    examples: {
      "mkdir -p ~/x/../project/new": "write new; write ~/x",
      "mkdir -p new/sub; cd new/sub; touch f": "write new/sub; write new/sub/f",
    },
  },
  mktemp: {
    operands: "text",
    flags: "-[dqtu] --directory --dry-run --quiet --tmpdir",
    options: { text: "-p --suffix" },
    refine: makeTemporary,
    examples: {
      'd=$(mktemp -d); cd "$d"; rm -r x': "write /tmp/tmp.XXXXXXXXXX; delete-tree /tmp/tmp.XXXXXXXXXX/x",
      'f=$(mktemp -t ambit-x); rm "$f"': "write /tmp/ambit-x; delete /tmp/ambit-x.XXXXXXXX",
      "mktemp dir/f.XXX": "write dir/f.XXX",
    },
  },
});

/** On its way to `new/../other`, `-p` makes `new`. */
function makeFoldersOnTheWay(call: Invocation, { operands }: Arguments): void {
  for (const path of operands.flatMap((operand) => call.paths(operand) ?? [])) {
    for (const { index } of path.matchAll(/\/\.\.(?=\/|$)/g)) {
      const passed = path.slice(0, index);
      if (!call.isFolder(passed)) call.use("folder", passed);
    }
  }
}

/** Notes the folders that cannot fail to be made. */
function rememberFolders(call: Invocation, given: Arguments): void {
  const { disk, surroundings } = call.analysis;
  const canMake = (path: string): boolean => {
    const parent = posix.dirname(path);

    if (
      path === parent ||
      call.isLink(path) ||
      disk.kind(path) === "file" ||
      (surroundings.kind(path) && !surroundings.permits(path, "write"))
    )
      return false;
    return isSureFolder(call, parent, "write") || (given.has("-p --parents") && canMake(parent));
  };
  const paths = given.has("-m --mode") ? [] : given.operands.flatMap((operand) => call.path(operand) ?? []);
  const made = paths
    .slice(0, MOST_REMEMBERED)
    .filter((path) => !path.includes("/..") && canMake(path))
    .map((path) => posix.resolve(path));
  if (made.length > 0)
    call.state = { ...call.state, folders: [...new Set([...call.state.folders, ...made])].slice(-MOST_REMEMBERED) };
}

/** The new name is random, so its template can stand for it: nothing else exists at either path. */
function makeTemporary(call: Invocation, given: Arguments): void {
  const [template] = given.operands;
  const chosen = given.value("-p --tmpdir");
  const inTemp = template === undefined || given.has("-[pt] --tmpdir");
  const temp = call.state.variables.get("TMPDIR")?.values[0] ?? call.analysis.surroundings.variables.TMPDIR;
  const folder: Value[] = inTemp ? [chosen || temp || "/tmp", "/"] : [];
  let name = concatenate([...folder, template ?? "tmp.XXXXXXXXXX", given.value("--suffix") ?? ""]);
  // A file planted under the template's own name must not be taken for the new one.
  while (typeof name === "string" && call.analysis.disk.kind(call.path(name) ?? "")) name += "X";
  const isFolder = given.has("-d --directory");
  call.use(isFolder ? "folder" : "write", name);
  const path = call.path(name);
  // On failure mktemp prints nothing, and `rm -r "$folder"/*` would then start at the root.
  if (path === undefined || !isSureFolder(call, posix.dirname(path), "write")) return;
  if (given.has("-[pt] --tmpdir") && known(template)?.includes("/")) return;
  if (posix.basename(path).includes("XXX")) {
    call.output = `${name}\n`;
    if (isFolder && !given.has("-u --dry-run")) call.analysis.freshFolders.add(posix.resolve(path));
  } else if (given.has("-t") && !isFolder) {
    // macOS takes the word as a prefix, where GNU's mktemp fails.
    call.output = oneOf(call.cause.source, () => [`${path}.XXXXXXXX`, ""]);
  }
}
