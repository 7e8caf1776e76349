import { posix } from "node:path";
import type { Invocation } from "../invocation.ts";
import type { Arguments } from "../options.ts";
import type { Programs } from "../program.ts";
import { known, someNumber, transformed, vague } from "../value.ts";

/** Programs that read files and print. */
export const textPrograms = (): Programs => ({
  cat: {
    operands: "read...",
    flags: "*",
    refine(call) {
      if (call.args.length === 0) call.output = call.context.stdin;
    },
    examples: { "cat -n a - b": "read a; read b", "cat -- -n": "read -n" },
  },
  "head tail": {
    operands: "read...",
    flags: "*",
    options: { text: "-[ncs] --lines --bytes --pid --sleep-interval" },
    prints: "lines",
    refine(call) {
      const keepsOneLine = /^-n?1$/.test(joinedArguments(call));
      if (keepsOneLine && typeof call.output === "object") call.output = { ...call.output, many: false };
    },
    examples: { "head -n 3 a": "read a", "tail -20f a": "read a", "tail -n +2 --follow=name a": "read a" },
  },
  nl: { operands: "read...", flags: "*", options: { text: "-[bdfhilnsvw]" }, examples: { "nl -b a b": "read b" } },
  cut: {
    operands: "read...",
    flags: "*",
    options: { text: "-[bcdf] --bytes --characters --delimiter --fields --output-delimiter" },
    refine(call) {
      const { stdin } = call.context;
      const takesFirstField = /^(?:-d:-f1|-f1-d:)$/.test(joinedArguments(call));
      if (takesFirstField && typeof stdin === "object" && stdin.hasLineNumbers) {
        call.output = { ...someNumber(call.cause.source), many: stdin.many };
      }
    },
    examples: {
      "cut -d / -f2 a": "read a",
      'n=$(grep -n x a | head -1 | cut -d: -f1); sed -n "$n,+5p" a': "read a; read a",
      'n=$(grep -n x a b | cut -d: -f1); cat "./$n"': "read a; read b; unknown",
    },
  },
  "tac rev comm cmp fold fmt pr expand unexpand od strings sum colrm col tsort zcat gzcat bzcat xzcat zstdcat md5 diff3":
    {
      operands: "read...",
      flags: "*",
      examples: { "comm -12 a b": "read a; read b", "od -c a": "read a" },
    },
  "hexdump hd": {
    operands: "read...",
    flags: "*",
    options: { text: "-[ens]", read: "-f --format-file" },
    examples: { "hexdump -Cn 16 a": "read a" },
  },
  "objdump readelf nm size": {
    operands: "read...",
    flags: "*",
    options: { code: "--plugin" },
    examples: { "objdump -T a": "read a" },
  },
  "cloc tokei": {
    operands: "read-tree...=.",
    flags: "--by-file --exclude-dir --include-lang --json --quiet",
    examples: { "cloc dir": "read-tree dir" },
  },
  shellcheck: {
    operands: "read...",
    flags: "-[aCx] --color --external-sources",
    options: { text: "-[efsS] --exclude --format --severity --shell" },
    examples: { "shellcheck -s bash a": "read a" },
  },
  column: {
    operands: "read...",
    flags: "*",
    options: { text: "-[cNos] --separator --output-separator" },
    examples: { "column -ts / a": "read a" },
  },
  sponge: { operands: "write", flags: "-a", examples: { "sponge a": "write a" } },
  "paste join": {
    operands: "read...",
    flags: "*",
    options: { text: "-[dt] --delimiters" },
    examples: { "paste -sd / a": "read a" },
  },
  "less more bat batcat": {
    operands: "read...",
    flags: "-[FNRSXfnprs] --plain --number --style --paging --color --no-pager",
    options: { text: "-l --language --line-range" },
    refine(call, { operands }) {
      if (operands.some((word) => known(word)?.startsWith("+"))) call.runsCode();
    },
    examples: { "less -R a": "read a", "less '+!id' a": "read +!id; read a; unknown" },
  },
  wc: {
    operands: "read...",
    flags: "*",
    options: { script: "--files0-from" },
    refine(call, { operands, options }) {
      if (operands.length === 0 && options.length === 1) call.output = someNumber(call.cause.source);
    },
    examples: { "wc -l a b": "read a; read b", "wc --files0=a": "read a; unknown" },
  },
  "md5sum sha1sum sha224sum sha256sum sha384sum sha512sum b2sum shasum cksum": {
    operands: "read...",
    flags: "*",
    options: { text: "-[al] --algorithm --length" },
    refine(call, given) {
      if (given.has("-c --check")) call.unknown("It reads the files that its list names.");
    },
    examples: { "shasum -a 256 a": "read a", "sha256sum -c a": "read a; unknown" },
  },
  "base64 base32 basenc": {
    operands: "read...",
    flags: "*",
    options: { text: "-[wb] --wrap", read: "--input", write: "-o --output" },
    examples: { "base64 -w0 a": "read a", "base64 -i a -o b": "write b; read a" },
  },
  xxd: {
    operands: "read write",
    flags: "-[abCdeEipru] -ps -plain -revert",
    options: { text: "-[cglnos] -len -cols -seek" },
    examples: { "xxd -l 16 a": "read a", "xxd -r a b": "read a; write b" },
  },
  sort: {
    operands: "read...",
    flags:
      "-[bcCdfghiMmnRrsuVz] --check --debug --dictionary-order --general-numeric-sort --human-numeric-sort --ignore-case --ignore-leading-blanks --merge --month-sort --numeric-sort --random-sort --reverse --stable --unique --version-sort --zero-terminated",
    options: {
      text: "-[kSt] --key --buffer-size --field-separator --parallel --sort",
      read: "--random-source",
      write: "-o --output",
      folder: "-T --temporary-directory",
      code: "--compress-program",
    },
    prints: "lines",
    examples: { "sort -t / -k2 -o b a": "write b; read a", "sort --compress-program=x a": "unknown; read a" },
  },
  uniq: {
    operands: "read write",
    flags: "*",
    options: { text: "-[fsw] --skip-fields --skip-chars --check-chars" },
    prints: "lines",
    examples: { "uniq -c a": "read a", "uniq a b": "read a; write b" },
  },
  shuf: {
    operands: "read...",
    flags: "-[rz]",
    options: { text: "-[in] --input-range --head-count", read: "--random-source", write: "-o --output" },
    when: { "-e --echo": { operands: "text..." } },
    examples: { "shuf -n1 a": "read a", "shuf -e a b": "" },
  },
  iconv: {
    operands: "read...",
    flags: "-[cls] --list",
    options: { text: "-[ft] --from-code --to-code", write: "-o --output" },
    examples: { "iconv -f latin1 -t utf8 a -o b": "write b; read a" },
  },
  diff: {
    operands: "text...",
    flags: "*",
    options: {
      text: "-[CDFILSUWx] --exclude --label --width --ignore-matching-lines",
      read: "-X --exclude-from",
      "read-tree": "--from-file --to-file",
    },
    refine(call, given) {
      const exclude = given.values("-x --exclude").flatMap((glob) => known(glob)?.match(/^[^{/]+$/) ?? []);
      const maxDepth = given.has("-r --recursive") ? undefined : 1;
      for (const operand of given.operands) {
        if (!call.isFolder(operand)) call.apply("read", operand);
        else call.use("read-tree", operand, { followLinks: true, exclude, excludeFolders: exclude, maxDepth });
      }
    },
    examples: { "diff -u a b": "read a; read b", "diff -r dir b": "read-tree dir; read b" },
  },
  tee: {
    flags: "-[aip] --append --ignore-interrupts --output-error",
    refine(call, given) {
      for (const file of given.operands) call.touch("write", file, { truncates: !given.has("-a --append") });
      call.output = call.context.stdin;
    },
    examples: { "tee -a a /dev/null": "write a" },
  },
  split: {
    operands: "read text",
    flags: "-[de] --numeric-suffixes --verbose",
    options: { text: "-[abClnt] --bytes --lines --line-bytes --number --suffix-length", code: "--filter" },
    refine(call, { operands: [, prefix = "x"] }) {
      call.use(
        "folder",
        transformed(prefix, (text) => posix.dirname(`${text}aa`)),
      );
      call.unknown("Which names its parts get is not known.");
    },
    examples: { "split -l 10 a dir/part-": "read a; write dir; unknown" },
  },
  "tr envsubst expr printf echo yes true false factor numfmt cal ncal sleep test [ pwd": {
    operands: "text...",
    flags: "*",
    examples: { "tr -d /": "", "sleep $X": "" },
  },
  seq: {
    operands: "text...",
    flags: "*",
    refine(call) {
      if (call.args.some((word) => /^-[fs-]/.test(known(word) ?? ""))) return;
      call.output = { ...someNumber(call.cause.source), many: true };
    },
    examples: { "cd dir; touch $(seq 3)": "write dir/*" },
  },
  bc: { operands: "read...", flags: "*", examples: { "bc -l a": "read a" } },
  "basename dirname": {
    operands: "text...",
    flags: "*",
    refine: printPart,
    examples: { 'cat "$(dirname dir/x.ts)/$(basename /b.c .c)"': "read dir/b" },
  },
});

/** The same text for `-n 1` as for `-n1`. */
function joinedArguments({ args }: Invocation): string {
  return args.map((word) => known(word) ?? "?").join("");
}

function printPart(call: Invocation, { options, operands }: Arguments): void {
  const [path = vague("a path"), suffix = ""] = operands;
  const isBase = call.name === "basename";
  if (options.length > 0 || operands.length > (isBase ? 2 : 1) || typeof suffix !== "string") return;
  const part = transformed(path, (text) => (isBase ? posix.basename(text, suffix) : posix.dirname(text)));
  call.output = typeof part === "string" ? `${part}\n` : part;
}
