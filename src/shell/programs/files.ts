import { posix } from "node:path";
import { isSureFolder } from "../directories.ts";
import type { Invocation } from "../invocation.ts";
import type { Arguments } from "../options.ts";
import type { Programs } from "../program.ts";
import { after, concatenate, known, oneOf, startOf, type Value } from "../value.ts";
import { listThroughLinks } from "./listing.ts";

const FOLLOWS = "-[DHL] --dereference --dereference-args --dereference-command-line";
const MOST_REMEMBERED = 32;
const RECURSIVE_OWNER = { "-R --recursive": { operands: "text write-tree..." } };

/** Programs that list, make, change and remove files. */
export const filePrograms = (): Programs => ({
  "ls dir vdir exa eza": {
    flags: "*",
    options: { text: "-I --ignore --hide --width --tabsize --format --sort --time-style --block-size" },
    refine(call, given) {
      listOperands(call, given, !given.has("-[dlF] --directory") || given.has(FOLLOWS));
      if (given.has("-R --recursive") && given.has("-L --dereference")) listThroughLinks(call, given.operands);
      printNames(call, given);
    },
    examples: {
      "ls -la": "read .",
      "ls dir .env": "read dir; name .env",
      "ls dir/*.ts | xargs cat": "read dir; name dir/x.ts; read dir/x.ts",
    },
  },
  tree: {
    operands: "list...=.",
    flags: "-[aACdDfFghiJnNpQqrsStuUvxX] --dirsfirst --du --gitignore --noreport --prune --matchdirs",
    options: { text: "-[ILP] --charset --filelimit --sort", write: "-o" },
    examples: { "tree -L 2 -I node_modules dir": "read dir", "tree -o a": "write a; read ." },
  },
  du: {
    flags: "*",
    options: { text: "-[Bdt] --max-depth --exclude --threshold", read: "-X --exclude-from", script: "--files0-from" },
    refine(call, given) {
      listOperands(call, given, given.has(FOLLOWS));
      if (given.has("-L --dereference")) listThroughLinks(call, given.operands);
    },
    examples: { "du -d 1 -h dir": "read dir" },
  },
  stat: {
    operands: "name...",
    flags: "*",
    options: { text: "-c --format --printf" },
    examples: { "stat -c %s .env": "name .env" },
  },
  "readlink realpath": {
    operands: "name...",
    flags: "*",
    refine(call, given) {
      const [operand, ...others] = given.operands;
      const path = operand === undefined || others.length > 0 ? undefined : call.path(operand);
      const resolves =
        given.options.every(({ name }) => /^-[fm]$/.test(name)) && (call.name === "realpath" || given.has("-[fm]"));
      if (path && resolves && call.analysis.surroundings.kind(path)) {
        call.output = `${call.analysis.surroundings.realPath(path)}\n`;
      }
    },
    examples: { 'cat "$(realpath dir/../a)"': "name a; read a" },
  },
  file: {
    operands: "read...",
    flags: "-[0bhiIkLNsz] --brief --mime --mime-type --mime-encoding --dereference",
    examples: { "file -b a": "read a" },
  },
  touch: {
    operands: "write...",
    flags: "-[acfhm] --no-create --no-dereference",
    options: { text: "-[dt] --date --time", name: "-r --reference" },
    examples: { "touch -d yesterday a": "write a" },
  },
  truncate: {
    operands: "write...",
    flags: "-[co] --no-create",
    options: { text: "-s --size", name: "-r --reference" },
    examples: { "truncate -s 0 a": "write a" },
  },
  "dos2unix unix2dos": { operands: "edit...", flags: "-[fkq]", examples: { "dos2unix a": "read a; write a" } },
  mkfifo: { operands: "write...", options: { text: "-m --mode" }, examples: { "mkfifo p": "write p" } },
  mkdir: {
    operands: "folder...",
    flags: "-[pv] --parents --verbose",
    options: { text: "-m --mode" },
    refine(call, given) {
      // On its way to `new/../other`, `-p` makes `new`.
      for (const path of given.has("-p --parents")
        ? given.operands.flatMap((operand) => call.paths(operand) ?? [])
        : []) {
        for (const { index } of path.matchAll(/\/\.\.(?=\/|$)/g))
          if (!call.isFolder(path.slice(0, index))) call.use("folder", path.slice(0, index));
      }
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
      "mktemp dir/f.XXX": "write dir/f.XXX",
    },
  },
  rm: {
    operands: "delete...",
    flags: "-[dfiIvPx] --dir --force --interactive --no-preserve-root --one-file-system --preserve-root --verbose",
    when: { "-r -R --recursive": { operands: "delete-tree..." } },
    examples: { "rm -f a": "delete a", "rm dir --rec": "delete-tree dir", "rm $X": "unknown; unknown!" },
  },
  rmdir: {
    operands: "delete...",
    flags: "-[pv] --parents --verbose --ignore-fail-on-non-empty",
    refine(call, given) {
      for (const operand of given.has("-p --parents") ? given.operands : []) {
        for (let path = known(operand) ?? ""; /[^/]\/+[^/]/.test(path); ) {
          path = posix.dirname(path);
          call.use("delete", path);
        }
      }
    },
    examples: { "rmdir -p x/y": "delete x/y; delete x" },
  },
  unlink: { operands: "delete", examples: { "unlink a": "delete a" } },
  shred: {
    operands: "edit...",
    flags: "-[fuvxz] --force --remove --verbose --exact --zero",
    options: { text: "-[ns] --iterations --size" },
    refine(call, { operands }) {
      for (const operand of operands) call.use("delete", operand);
    },
    examples: { "shred -n 1 a": "read a; write a; delete a" },
  },
  "trash trash-put rimraf del-cli srm": {
    operands: "delete-tree...",
    flags: "-[frRv] --force --verbose",
    refine(call, { operands }) {
      if (operands.some((word) => /[*?{[]/.test(startOf(word)))) call.unknown("It expands patterns itself.", true);
    },
    examples: { "rimraf dir": "delete-tree dir" },
  },
  chmod: {
    operands: "text write...",
    flags: "-[cfvrwxXst] --changes --quiet --silent --verbose",
    when: RECURSIVE_OWNER,
    refine(call, given) {
      // A mode such as `-x` is read as an option, and leaves a file in the mode's place.
      const role = given.has("-R --recursive") ? "write-tree" : "write";
      if (given.has("-[rwxXst]")) for (const first of given.operands.slice(0, 1)) call.use(role, first);
    },
    examples: { "chmod +x a": "write a", "chmod -x a": "write a", "chmod -R 755 dir": "write-tree dir" },
  },
  "chown chgrp": {
    operands: "text write...",
    flags: "-[cfhvP] --changes --quiet --silent --verbose --no-dereference --from",
    when: RECURSIVE_OWNER,
    examples: { "chown -R me: dir": "write-tree dir" },
  },
  "chattr setfacl xattr": {
    operands: "text write...",
    when: { "-R -r": { operands: "text write-tree..." } },
    runsCode: true,
    examples: { "chattr +i a": "write a; unknown" },
  },
  "vi vim nvim ex ed nano emacs": {
    operands: "edit...",
    options: { code: "-c --cmd --eval" },
    runsCode: true,
    examples: { "vim -c wq a": "unknown; read a; write a" },
  },
  dd: {
    operands: "text...",
    refine(call, { operands }) {
      for (const operand of operands) {
        const key = /^\w+=/.exec(startOf(operand))?.[0];
        if (key === undefined) call.unknown("An operand is not known.");
        else if (key === "if=" || key === "of=") call.use(key === "if=" ? "read" : "write", after(operand, 3));
      }
    },
    examples: { "dd if=a of=b bs=1M": "read a; write b", "dd if=/dev/zero of=/dev/sda": "write /dev/sda" },
  },
  "mkfs mkfs.ext4 mkfs.vfat mkfs.xfs mkfs.btrfs mkswap wipefs fdisk sfdisk parted blkdiscard diskutil": {
    raw: true,
    refine: (call) => call.unknown("It can erase a disk.", true),
    examples: { "mkfs.ext4 /dev/sda1": "unknown!" },
  },
});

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

/** The new name is fresh, so its template can stand for it: nothing else is at either. */
function makeTemporary(call: Invocation, given: Arguments): void {
  const [template] = given.operands;
  const chosen = given.value("-p --tmpdir");
  const inTemp = template === undefined || given.has("-[pt] --tmpdir");
  const temp = call.state.variables.get("TMPDIR")?.values[0] ?? call.analysis.surroundings.variables.TMPDIR;
  const folder: Value[] = inTemp ? [chosen || temp || "/tmp", "/"] : [];
  let name = concatenate([...folder, template ?? "tmp.XXXXXXXXXX", given.value("--suffix") ?? ""]);
  // A file planted under the template's own name must not be taken for the new one.
  while (typeof name === "string" && call.analysis.disk.kind(call.path(name) ?? "")) name += "X";
  call.use(given.has("-d --directory") ? "folder" : "write", name);
  const path = call.path(name);
  // Where it fails it prints nothing, and `rm -r "$folder"/*` would then start at the root.
  if (
    path === undefined ||
    !/^[^/]*XXX[^/]*$/.test(posix.basename(path)) ||
    !isSureFolder(call, posix.dirname(path), "write")
  )
    return;
  if (given.has("-[pt] --tmpdir") && known(template)?.includes("/")) return;
  call.output = `${name}\n`;
  if (given.has("-d --directory") && !given.has("-u --dry-run")) call.analysis.freshFolders.add(posix.resolve(path));
}

function printNames(call: Invocation, given: Arguments): void {
  const operands = given.operands.length > 0 ? given.operands : ["."];
  if (given.options.some(({ name }) => !/^-[1AdrStU]$/.test(name))) return;
  const namesOf = (operand: Value): readonly string[] | undefined => {
    const path = call.path(operand);
    if (path === undefined) return undefined;
    if (given.has("-d") || !call.isFolder(operand)) return [`${operand}`];
    const names = call.analysis.disk.list(path).map(({ name }) => name);
    return names.filter((name) => given.has("-A") || !name.startsWith("."));
  };
  call.output = oneOf(call.cause.source, () => {
    const lists = operands.map(namesOf);
    return lists.every((list) => list !== undefined) ? lists.flat() : undefined;
  });
}

function listOperands(call: Invocation, { operands }: Arguments, followsLinks: boolean): void {
  for (const operand of operands.length > 0 ? operands : ["."]) {
    call.use(!followsLinks && call.isFolder(operand) && call.isLink(operand) ? "name" : "list", operand);
  }
}
