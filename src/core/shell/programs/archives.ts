import type { Invocation } from "../invocation.ts";
import { type Arguments, type Grammar, isListed, parseArguments } from "../options.ts";
import type { Programs } from "../program.ts";
import { known, startOf, transformed, type Value } from "../value.ts";

const SUFFIXES: Readonly<Record<string, string>> = {
  gz: ".gz",
  gu: ".gz",
  pi: ".gz",
  bz: ".bz2",
  bu: ".bz2",
  xz: ".xz",
  zs: ".zst",
};

const TAR: Grammar = {
  flags:
    "-[aAcdhjJkmOoprStuvxzZ] --append --auto-compress --bzip2 --create --dereference --diff --exclude-vcs --extract --get --gzip --gunzip --keep-old-files --list --no-same-owner --no-same-permissions --no-xattrs --null --numeric-owner --one-file-system --overwrite --preserve-permissions --remove-files --to-stdout --totals --update --verbose --wildcards --xz --zstd",
  options: {
    text: "-[bCf] --directory --exclude --file --format --group --mode --mtime --owner --sort --strip-components",
    read: "-X --exclude-from",
    script: "-T --files-from",
    code: "-[FI] --checkpoint-action --info-script --rsh-command --to-command --use-compress-program",
  },
};

export const archivePrograms = (): Programs => ({
  "tar gtar bsdtar": {
    raw: true,
    refine: readTar,
    examples: {
      "tar czf out.tgz -C dir x.ts": "write out.tgz; read-tree dir/x.ts",
      "tar -tvf a": "read a",
      "tar xf a -C dir": "read a; write dir; unknown",
      "tar cf - dir --remove-files": "read-tree dir; delete-tree dir",
      "tar cf a --to-command=sh b": "unknown; write a; read-tree b",
    },
  },
  "7z 7za 7zz": {
    raw: true,
    refine(call, { operands: words }) {
      const [verb, archive, ...files] = words.filter((word) => !startOf(word).startsWith("-"));
      const packs = verb === "a" || verb === "u";
      if (archive !== undefined) call.use(packs ? "edit" : "read", archive);
      for (const file of packs ? files : []) {
        call.use("read-tree", file);
        if (words.includes("-sdel")) call.use("delete-tree", file);
      }
      call.unknown("Its switches and patterns can name other files.");
    },
    examples: { "7z a -sdel out.7z dir": "read out.7z; write out.7z; read-tree dir; delete-tree dir; unknown" },
  },
  zip: {
    flags: "-[0123456789DjmqrRuvXy] --quiet --recurse-paths",
    options: { text: "-[xi] --exclude --include" },
    refine(call, given) {
      const [archive = "-", ...files] = given.operands;
      call.apply(
        "edit",
        archive === "-" ? archive : transformed(archive, (name) => (/\.[^/]*$/.test(name) ? name : `${name}.zip`)),
      );
      const exclude = given.values("-x --exclude").flatMap((glob) => known(glob)?.match(/^\*[^/{]*$/) ?? []);
      if (given.has("-R") || files.some((file) => /[*?[]/.test(startOf(file))))
        call.unknown("It expands patterns itself.");
      for (const file of files) {
        call.apply(given.has("-r --recurse-paths") ? "read-tree" : "read", file, {
          followLinks: !given.has("-y"),
          exclude,
        });
        if (given.has("-m")) call.use("delete-tree", file);
      }
    },
    examples: { "zip -rm out dir": "read out.zip; write out.zip; read-tree dir; delete-tree dir" },
  },
  "unzip zipinfo": {
    operands: "read text...",
    flags: "-[1acjlnopqtuvZ]",
    options: { text: "-[dxP]" },
    refine(call, given) {
      if (call.name === "unzip" && !given.has("-[clptvZ]")) extractInto(call, given.value("-d") ?? ".");
    },
    examples: { "unzip -l a": "read a", "unzip -q a -d dir": "read a; write dir; unknown" },
  },
  "gzip gunzip pigz bzip2 bunzip2 xz unxz zstd unzstd": {
    flags: "-[0123456789cdfklnqtvz] --best --decompress --fast --force --keep --list --quiet --stdout --test --verbose",
    options: { text: "-T --threads" },
    refine: compress,
    examples: { "gzip a": "move a a.gz", "gunzip -k a.gz": "copy a.gz a", "xz -dc a": "read a" },
  },
});

function readTar(call: Invocation, { operands: words }: Arguments): void {
  const given = parseArguments(call, withDashes(words), TAR);
  for (const { role, value } of given.options) if (role !== "flag" && value !== undefined) call.apply(role, value);
  const adds = given.has("-[Acru] --append --create --update");
  for (const archive of given.values("-f --file")) {
    if (/^[^/]+:/.test(startOf(archive))) call.unknown("The archive is on another machine.");
    else call.apply(given.has("-c --create") ? "write" : adds ? "edit" : "read", archive);
  }

  // Each `-C` holds for the names after it, so every name is looked for in every folder that may apply.
  const folders = given.values("-C --directory");
  const firstFolder = words.findIndex((word) => /^-\w*C|^--dir/.test(startOf(word)));
  const namesComeFirst = given.operands.some((name) => words.indexOf(name) < firstFolder);
  const exclude = given.values("--exclude").flatMap((glob) => known(glob)?.match(/^[^/{]+$/) ?? []);
  const excludesInTime =
    words.findLastIndex((word) => startOf(word).startsWith("--exclude")) < words.lastIndexOf(given.operands[0] ?? "");
  const walk = {
    followLinks: given.has("-h --dereference"),
    ...(excludesInTime && { exclude, excludeFolders: exclude }),
  };
  for (const folder of folders.length === 0 || namesComeFirst ? ["", ...folders] : folders) {
    call.apply("directory", folder);
    for (const name of adds || given.has("-d --diff") ? given.operands : []) {
      call.use("read-tree", name, walk);
      if (given.has("--remove-files")) call.use("delete-tree", name);
    }
  }
  if (given.has("-x --extract --get") && !given.has("-O --to-stdout")) extractInto(call, ".");
}

/** Turns the old form, `tar cfC archive folder`, into options that each stand beside their value. */
function withDashes(words: readonly Value[]): Value[] {
  const [first, ...rest] = words;
  if (typeof first !== "string" || first.startsWith("-")) return [...words];
  const options = [...first].flatMap((letter) => [
    `-${letter}`,
    ...rest.splice(0, isListed(`-${letter}`, "-[bCfFITX]") ? 1 : 0),
  ]);
  return [...options, ...rest];
}

function extractInto(call: Invocation, folder: Value): void {
  call.use("folder", folder);
  call.unknown("Which files and links the archive holds is not known.");
}

/** The content stays and only its name changes, so compressing a file counts as a move. */
function compress(call: Invocation, given: Arguments): void {
  const unpacks = call.name.includes("un") || given.has("-d --decompress");
  const suffix = SUFFIXES[call.name.replace(/^un/, "").slice(0, 2)] ?? "";
  const op = given.has("-k --keep") || suffix === ".zst" ? "copy" : "move";
  for (const file of given.operands.filter((operand) => operand !== "-")) {
    const paths = given.has("-[clt] --list --stdout --test") ? undefined : call.paths(file);
    if (!paths) call.use("read", file);
    for (const path of paths ?? []) {
      const packed = unpacks && !/\.(?:t?gz|t?bz2?|t?xz|zst|Z|z)$/.test(path) ? path + suffix : path;
      if (packed !== path) call.use("read", path);
      const unpacked = packed.replace(/\.t(?:gz|bz2?|xz)$/, ".tar.gz").replace(/\.\w+$/, "");
      call.transfer(op, packed, unpacks ? unpacked : path + suffix, { followLinks: true });
    }
  }
}
