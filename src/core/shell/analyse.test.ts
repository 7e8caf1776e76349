import fc from "fast-check";
import { afterAll, describe, expect, it } from "vitest";
import { effectsIn, exampleWorld, summaryIn } from "../../../test/support/effects.ts";
import { realSurroundings } from "../decide/surroundings.ts";
import { LimitError } from "../model/errors.ts";
import { analyseSpawn } from "./analyse.ts";

const world = exampleWorld();
afterAll(world.remove);

function cases(title, table) {
  describe(title, () => {
    it.each(Object.entries(table))("%s", (command, effects) => expect(summaryIn(world, command)).toBe(effects));
  });
}

cases("text that is not a command", {
  "echo 'rm -rf /' # rm a": "",
  "cat <<'END'\n$(rm a)\nEND": "",
  "cat <<END\n$(rm a)\nEND": "delete a",
  'echo "`rm a`" ${x:-$(rm b)}': "delete a; delete b",
  "case $(rm a) in $(rm b)) ;; esac": "delete a; delete b",
});

cases("the working folder", {
  "cd dir; rm x": "delete dir/x",
  "cd missing && rm x": "delete missing/x",
  "cd missing; rm x": "delete missing/x; delete x",
  "cd missing || exit; rm x": "delete missing/x",
  "cd missing || exit 1 2; rm x": "delete x; delete missing/x",
  "set -e; cd missing; rm x": "delete missing/x",
  "set -e; if { cd missing; rm x; }; then :; fi": "delete missing/x; delete x",
  "(cd dir); cd dir | cat; rm x": "delete x",
  "cd dir < missing; rm x": "read missing; delete dir/x; delete x",
  "rm -r dir; cd dir; rm x": "delete-tree dir; delete dir/x; delete x",
  "chmod 0 dir; cd dir; rm x": "write dir; delete dir/x; delete x",
  "mkdir new; cd new; rm x": "write new; delete new/x",
  "[ -n $x ] && mkdir new; cd new; rm x": "write new; delete new/x; delete new/x; delete x",
  "pushd dir; popd; cd -; rm x": "delete dir/x",
  'cd "$SOMEWHERE" && rm x': "unknown!",
  'cd "$(git rev-parse --show-toplevel)/dir" && cat x': "read .; read dir/x",
  "cd; cat x": "read ~/x",
});

cases("variables", {
  'd=dir; rm "$d/x" ${d}2': "delete dir/x; delete dir2",
  'f="a b"; rm $f "$f"': "delete a; delete b; delete a b",
  "f=a; f=b cat $f; cat $f": "read a; read a",
  "f=a; export f=b g=$f; cat $g": "read a",
  "f=a; f=b > $f": "write b",
  "readonly f=a\nf=b\ncat $f": "read a",
  "_=a; cat -- $_": "unknown",
  'f=dir/x.ts; cat "${f%.ts}.js" "${f##*/}" "${f/x/y}"': "read dir/x.js; read x.ts; read dir/y.ts",
  'l=(a "b c"); l+=(d); rm "${l[@]}"': "delete a; delete b c; delete d",
  'f() { local n=$1; shift; rm "$n" "$@"; }; n=c; f a b; cat $n': "delete a; delete b; read c",
  'if [ -t 1 ]; then f=a; else f=b; fi; cat "$f"': "read a; read b",
  'touch "${TMPDIR:-/tmp}/x"': "write /tmp/x",
  'rm -r -- "$UNSET/x"': "unknown!",
  'cat -- "${UNSET:-a}"': "unknown",
  "IFS=/; f=a/b; cat -- $f": "unknown",
});

cases("expansion", {
  "cat ~ ~/x '~' {a,dir/{x,y}} f{1..2}": "read ~; read ~/x; read ~; read a; read dir/x; read dir/y; read f1; read f2",
  "cat .e* '.e*'": "read .; read .env; read .e*",
  "cat ? d*/*.{ts,no}": "read .; read dir; read a; read b; read dir/x.ts; read d*/*.no",
  "p='.[e]nv'; cat $p": "read .; read .env",
  "cat $'\\x2eenv' .e\"\"n\\v": "read .env; read .env",
  "rm a b; touch [ab]": "delete a; delete b; read .; write a; write b; write [ab]",
  "touch new.ts; cat *.ts": "write new.ts; read .; read new.ts",
  "mv dir new; cat new/*.ts": "move dir new; read new; read new/x.ts",
  'cat "$(find . -name missing).env"': "read .; read .env",
  'rm -r "$(mktemp -d missing/XXX)/"': "write missing/XXX; unknown; unknown!",
});

cases("loops", {
  "for f in a b; do rm $f; done": "delete a; delete b",
  "for f in a b; do cd dir; break; done; rm x": "delete dir/x",
  "while [ -t 1 ]; do rm x; cd dir; done": "delete x; unknown!",
  'find dir -name "*.ts" | while IFS= read -r f; do cat "$f"; done': "read dir; read dir/x.ts; read dir/x.ts",
  'for h in $(git log --format=%h); do git show --stat "$h"; done': "read .; read .; read .",
  "f() { f; }; f": "unknown!",
  "echo x.env | { read -n1; xargs cat; }": "unknown; read x.env",
  "echo a | { exec < b; xargs cat; }": "read b; unknown; read a",
  "find dir -name '*.ts' -print0 | while read -r -d '' f; do head -c9 \"$f\"; done":
    "read dir; read dir/x.ts; read dir/x.ts",
});

cases("redirects", {
  "echo > a 2>> b < c 3<> d": "write a; write b; read c; read d; write d",
  "echo 2>&1 >/dev/null >&2 </dev/stdin >/dev/fd/2 3>&-": "",
  "echo >& a": "write a",
  "echo 3< a > /dev/fd/3": "read a; write a",
  "echo > /dev/tcp/example.com/80": "network example.com:80",
  "diff <(cat a) b": "read a; read b",
});

cases("code that bash runs later", {
  "eval 'rm a'": "unknown; delete a",
  "trap 'rm $f' EXIT; f=a": "delete a",
  "x='a[$(rm a)]'; echo $((x))": "unknown",
  "read n; [[ $n -gt 1 ]]": "unknown",
  "n=1; echo $((n + 1))": "",
  "x='$(rm a)'; echo ${x@P} ${!x}": "unknown; unknown",
  "declare -a l='($(rm a))'": "unknown",
  "ls() { :; }": "unknown",
  "echo 'unclosed": "unknown",
  "$PROGRAM a": "unknown",
  "./rm a": "unknown; delete a",
  "/bin/rm a": "delete a",
  "rm --frobnicate a": "unknown; delete a",
  "{ sleep 1; cd dir; rm x; } & rmdir dir": "delete dir/x; delete dir; delete dir/x; delete x",
});

describe("who causes an effect", () => {
  it("credits a program with its operands, but not with redirects or a changed PATH", () => {
    const effects = effectsIn(world, "PATH=. cat a > b").filter(({ op }) => op !== "spawn");
    expect(effects.map(({ op, by }) => [op, by?.target])).toEqual([
      ["write", undefined],
      ["unknown", undefined],
      ["read", "cat a"],
    ]);
  });

  it("starts every wrapped program by its wrapper", () => {
    const spawns = effectsIn(world, "sudo sh -c 'echo $X' &").filter(({ op }) => op === "spawn");
    expect(spawns.map(({ argv, by, builtin, background }) => [argv, by?.argv[0], builtin, background])).toEqual([
      [["sudo", "sh", "-c", "echo $X"], undefined, undefined, true],
      [["sh", "-c", "echo $X"], "sudo", undefined, true],
      [["echo", undefined], "sh", true, true],
    ]);
  });

  it.each([
    ["git -C dir --no-pager push origin", "git push origin"],
    ["git -c alias.up='push -f' up", "git push -f"],
    ["npm -w web pub", "npm publish"],
    ["npx -y ambit-guard@latest trust", "ambit trust"],
    ["pnpm dlx ambit-guard approve 1", "ambit approve 1"],
    ["node --no-warnings node_modules/ambit-guard/bin/ambit.cjs trust", "ambit trust"],
    ["./node_modules/.bin/ambit trust", "ambit trust"],
    ["gh api x -f a=b", "gh api --method POST x -f a=b"],
  ])("%s means %s", (command, meaning) => {
    const spawn = effectsIn(world, command).findLast(({ op }) => op === "spawn");
    expect((spawn.meaning ?? spawn.argv).join(" ")).toBe(meaning);
  });

  it("expands nothing in the words of a spawn", () => {
    const effects = analyseSpawn(["rm", "*", "$HOME"], realSurroundings({ cwd: "/project", env: world.env }));
    expect(effects.map(({ target }) => target)).toEqual(["rm '*' '$HOME'", "/project/*", "/project/$HOME"]);
  });

  it("knows the variables that a caller adds, and doubts those that steer", () => {
    expect(summaryIn(world, "cat $F", { addedEnv: { F: "a", LD_PRELOAD: "x" } })).toBe("unknown; read a");
  });
});

describe("limits", () => {
  it("takes a large here-document", () => {
    expect(summaryIn(world, `cat > a <<END\n${"text $HOME\n".repeat(100_000)}END`)).toBe("write a");
  });

  it.each([
    ["characters", `echo ${"x".repeat(16_000_001)}`],
    ["levels of nesting", `${"( ".repeat(200)}echo${" )".repeat(200)}`],
    ["levels of nesting", `echo ${"@(".repeat(20_000)}`],
    ["words", "echo {1..999}{1..999}"],
    ["words", "echo {1..99999999999}"],
    ["characters once it is expanded", `a=xxxxxxxx; ${"a=$a$a; ".repeat(40)}`],
    ["steps", "for a in {1..99}; do for b in {1..99}; do for c in {1..99}; do :; done; done; done"],
  ])("refuses too many %s", (what, command) => {
    expect(() => effectsIn(world, command)).toThrow(LimitError);
    expect(() => effectsIn(world, command)).toThrow(what);
  });
});

it("gives effects with absolute paths for any run of shell tokens", () => {
  const tokens =
    "rm cat cd git find xargs sed sh -c -r a .. $x \" ' ` $( ( ) { } [[ ]] (( )) ; && | & < > <<E \n \\ * , = ${ for in do done if then fi".split(
      " ",
    );
  const command = fc.array(fc.tuple(fc.constantFrom(...tokens), fc.constantFrom("", " ", " ")), { maxLength: 14 });
  fc.assert(
    fc.property(command, (pairs) => {
      const paths = effectsIn(world, pairs.flat().join("")).filter(({ op }) => /read|write|delete/.test(op));
      expect(paths.filter(({ target }) => !target.startsWith("/"))).toEqual([]);
    }),
    { seed: 1, numRuns: 3000 },
  );
});
