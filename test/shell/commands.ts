// Makes commands from a grammar of bash and from the program entries. Every path lies in the test's own world.
import { operandSlots } from "../../src/core/model/program.ts";
import { PROGRAM_GROUPS } from "../../src/core/shell/programs/catalogue.ts";

const FILES = [
  "a",
  "b",
  ".env",
  "dir/x.ts",
  "dir/y.log",
  "draft",
  "new",
  "dir/new",
  "x.ts",
  "to-file",
  "to-out/s",
  "../out/s",
  "~/out/s",
  "'two words'",
  "dir/sub/z.ts",
];
const FOLDERS = [
  "dir",
  "dir/",
  "dir/sub",
  ".",
  "new",
  "new/deep",
  "to-out",
  "to-out/",
  "to-out/..",
  "../out",
  "~/out",
  "dir/.",
];
const PATTERNS = [
  "*",
  ".e*",
  "dir/*",
  "*/*.ts",
  "?",
  "[ab]",
  "[!a]",
  "{a,b}",
  "dir/{x.ts,sub/{z,q}.ts}",
  "to-out/*",
  "dir/**/*.ts",
  ".{e,f}nv",
  "*/",
];
const SPELLINGS = [
  "$v",
  '"$v"',
  "${v}",
  '"${v:-a}"',
  "${v%/*}",
  "${v##*/}",
  '"$v.bak"',
  '"${list[@]}"',
  "${list[1]}",
  '"$PWD/a"',
  '"$HOME"/out/s',
  "\\a",
  "$'\\x2eenv'",
  '.e""nv',
  "a$$",
  "${v/a/b}",
  "${v:0:3}",
];
const TEXTS = ["1", "2", "x", "decoy", "a", "644", ","];

/** Programs that act only on files and end by themselves. Nothing else is ever run. */
const RUNNABLE =
  "cat head tail nl cut tac rev comm cmp fold fmt pr expand od paste join wc md5sum base64 sort uniq shuf iconv diff tee split tr ls du stat readlink realpath touch truncate mkdir mktemp rm rmdir unlink shred chmod dd cp mv ln install sed awk jq grep rg find env timeout nice stdbuf nohup flock xargs tar zip gzip gunzip xz rsync patch git bash sh".split(
    " ",
  );

const TEMPLATES = [
  "echo x > F",
  "echo x >> F",
  "cat < F",
  "echo x &> F",
  ": 3<> F",
  "cat <<E > F\n$(cat F)\nE\n:",
  "echo x 3< F > /dev/fd/3",
  'echo "$(< F)"',
  "diff <(cat F) F",
  "cp P P",
  "cp -r P D",
  "cp -a D D",
  "cp -rT D D",
  "cp -t D P P",
  "mv P P",
  "mv P D",
  "mv D D",
  "ln -s P P",
  "ln -sfn D D",
  "ln P P",
  "rm -rf D",
  "rm P",
  "sed -n p P",
  "sed -i s/decoy/x/ P",
  "sed -i.bak -e d F",
  "sed 'w new' F",
  "sed '1r .env' F",
  "awk 1 P",
  "awk '{ print > \"new\" }' F",
  "jq -R . P",
  "dd if=F of=F",
  "grep -r decoy D",
  "grep -R decoy D --include='*.ts'",
  "grep -r --exclude=.env --exclude-dir=sub decoy",
  "grep -r --exclude='*.ts' --include=x.ts decoy D",
  "rg decoy D",
  "rg -uu decoy .",
  "rg -L decoy .",
  "rg -g '*.log' -g '!sub' decoy .",
  "rg --hidden -g '!*.ts' decoy D",
  "diff -r D D",
  "find D TEST -delete",
  "find D TEST -exec rm -r {} +",
  "find D TEST -exec cat {} \\;",
  "find D TEST -exec mv {} {}.old \\;",
  "find -L D TEST -exec cat {} +",
  "find D TEST -exec sh -c 'cat \"$1\"' _ {} \\;",
  "NAMES | xargs cat",
  "NAMES | sort | head -3 | xargs rm -f",
  "NAMES | xargs -I{} cp {} D",
  'NAMES | while read -r f; do cat "$f"; done',
  "for f in $(NAMES); do touch $f.new; done",
  "cat $(NAMES)",
  'cat "$(NAMES).env"',
  "tar cf new.tar -C D .",
  "tar czf F P --exclude=x.ts",
  "gzip -f P",
  "rsync -a D D",
  "rsync -a --delete D D",
  "rsync P D",
  "zip -qr new D",
  "git reset -q --hard",
  "git checkout -- P",
  "git checkout HEAD P",
  "git checkout -f",
  "git restore P",
  "git restore -SW D",
  "git clean -fq",
  "git clean -fdq D",
  "git clean -fdxq",
  "git clean -fXq",
  "git rm -qrf P",
  "git mv F F",
  "git add -f P",
  "git add -A",
  "git stash -q",
  "git stash -qu",
  "git commit -qam x",
  "git reset -q",
  "git diff --no-index F F",
  "git grep --no-index decoy",
  "git -C D clean -fdq",
  "cd D",
  "cd D",
  "cd ..",
  "cd -",
  "cd -P D",
  "pushd D",
  "popd",
  "v=F",
  "v=D",
  "export v=F",
  "v+=/x.ts",
  "list=(P P)",
  "list+=(F)",
  "read -r v <<< F",
  "v=$(echo F)",
  "v=$(dirname F)",
  "v=$(mktemp -d -p .)",
  "set -e",
  "true",
  "false",
  "exit",
  "[ -f F ]",
  "[[ -d D ]]",
  "mkdir -p D",
  "chmod 0 D",
  "unset v",
];
const FIND_TESTS = [
  "-name '*.ts'",
  "-type f",
  "-type l",
  "! -name '*.ts' -type f",
  "-maxdepth 1 -name '.e*'",
  "-mindepth 2",
  "-name sub -prune -o -type f",
  "\\( -name a -o -iname 'X*' \\)",
  "-path '*/sub/*'",
  "-size +0 -name '?'",
];
const NAMES = [
  "find D TEST -print",
  "ls D",
  "ls -d P",
  "echo P P",
  "printf '%s\\n' P P",
  "grep -rl decoy D",
  "rg -l decoy D",
  "git ls-files",
  "git diff --name-only",
];
const COMPOUNDS = [
  "C; C",
  "C; C",
  "C; C; C",
  "C && C",
  "C || C",
  "C && C || C",
  "C\nC",
  "( C ); C",
  "{ C; } | { C; }",
  "{ C; } > F",
  "! { C; } && C",
  "{ C; } & wait; C",
  'echo "$( C )"; C',
  "if C; then C; else C; fi; C",
  "for v in P P; do C; done; C",
  "for i in 1 2; do C; C || break; done; C",
  "i=0; while (( i++ < 2 )); do C; done; C",
  "until C; do C; break; done",
  "case a in a) C ;& b) C ;; *) C ;; esac; C",
  "f() { local v=$1; C; return; C; }; f P; C",
  "trap Q EXIT; C",
  "bash -c Q; C",
  "v=F sh -c Q",
  "env -C D bash -c Q",
  "timeout 5 bash -ec Q",
];

export function commandMaker(seed, isInstalled) {
  let state = seed;
  const below = (count) => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return Math.floor((state / 2 ** 32) * count);
  };
  const pick = (items) => items[below(items.length)];
  const some = (most, make) => Array.from({ length: below(most + 1) }, make);

  const entries = PROGRAM_GROUPS.flatMap((group) => Object.entries(group())).flatMap(([names, entry]) =>
    names
      .split(" ")
      .filter((name) => RUNNABLE.includes(name) && isInstalled(name))
      .map((name) => ({ name, entry })),
  );
  const path = () => pick(pick([FILES, FILES, FOLDERS, PATTERNS, SPELLINGS]));
  const valueFor = (role) => (role === "text" ? pick(TEXTS) : role === "command" ? `rm ${path()}` : path());
  const optionsIn = (list = "") =>
    list
      .split(" ")
      .flatMap((word) => (word.startsWith("-[") ? [...word.slice(2, -1)].map((letter) => `-${letter}`) : word))
      .filter((word) => word.startsWith("-"));

  function fromEntry() {
    const { name, entry } = pick(entries.filter((each) => !each.entry.raw));
    const flags = [entry.flags, ...Object.keys(entry.when ?? {})].flatMap((list) => optionsIn(list));
    const valued = Object.entries(entry.options ?? {}).flatMap(([role, list]) =>
      optionsIn(list).map((option) => () => `${option} ${valueFor(role)}`),
    );
    // Where an entry accepts any flag, any letter may turn out to take a value or name a file.
    const flag = () =>
      entry.flags?.endsWith("*") ? `-${pick([..."abcdeghiklmnopqrstuvwxzACDLNORST"])}` : (pick(flags) ?? "");
    const operands = operandSlots(entry.operands ?? "read read").flatMap(({ role, repeats }) => [
      valueFor(role),
      ...(repeats ? some(1, () => valueFor(role)) : []),
    ]);
    return [name, ...some(2, flag), ...some(1, () => pick(valued)?.() ?? ""), ...operands].join(" ");
  }

  const fillers = {
    F: () => pick(FILES),
    D: () => pick(FOLDERS),
    P: path,
    TEST: () => pick(FIND_TESTS),
    NAMES: () => fill(pick(NAMES)),
    C: (depth) => command(depth + 1),
    Q: (depth) => `'${command(depth + 1).replaceAll("'", "'\\''")}'`,
  };
  const fill = (template, depth = 0) =>
    template.replace(/(?<![-\w])(?:TEST|NAMES|[FDPCQ])\b/g, (slot) => fillers[slot](depth));

  function command(depth) {
    if (below(depth === 0 ? 4 : 8) >= (depth < 2 ? [1, 7][depth] : 8)) return fill(pick(COMPOUNDS), depth);
    return below(4) === 0 ? fromEntry() : fill(pick(TEMPLATES));
  }
  return () => `${fill("v=F; list=(F F)")}; ${command(0)}`;
}
