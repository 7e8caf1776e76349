import type { Invocation } from "../invocation.ts";
import type { Programs } from "../program.ts";
import { known, type Value } from "../value.ts";

export const patchPrograms = (): Programs => ({
  patch: {
    flags:
      "-[EflNRstu] --batch --dry-run --force --forward --ignore-whitespace --no-backup-if-mismatch --quiet --reverse --silent",
    options: { text: "-[Fp] --fuzz --strip", directory: "-d --directory", read: "-i --input" },
    refine(call, given) {
      const [original, file = given.value("-i --input")] = given.operands;
      if (given.operands.length > 1 && file !== undefined) call.use("read", file);
      if (given.has("--dry-run")) return;
      if (original !== undefined) call.use("edit", original);
      else applyPatch(call, file, given.value("-p --strip"), given.has("-R --reverse"));
    },
    examples: {
      "patch -p1 <<< $'--- a/b\\n+++ b/b\\n@@ -1 +1 @@'": "read b; write b",
      "patch -p1 <<< $'--- a/b\\n+++ /dev/null\\n@@ -1 +0,0 @@'": "read b; write b; delete b",
      "patch a b": "read b; read a; write a",
      "cat a | patch -p1": "read a; unknown",
    },
  },
});

/** Gives the effects of a unified diff in a file, or on standard input. `strip` counts leading folders to drop. */
export function applyPatch(
  call: Invocation,
  file: Value | undefined,
  strip: Value | undefined,
  reversed: boolean,
): void {
  const path = file === undefined || file === "-" ? undefined : (call.path(file) ?? "/");
  const text = path === undefined ? known(call.context.stdin) : call.analysis.disk.text(path);
  const count = strip === undefined ? Infinity : Number(known(strip));
  // Symlinks, renames, quoted names and the older diff formats are not analysed.
  const unusual =
    /^(?:(?:new|old) (?:file )?mode 120000|(?:rename|copy) from |Index: |\*\*\* |(?:---|\+\+\+|diff --git) .*"|[ \tX]+(?:\+\+\+|diff --git) )/m;
  if (text === undefined || Number.isNaN(count) || unusual.test(text)) {
    call.unknown("Which files the patch changes is not known.");
    return;
  }
  const stripped = (name: string): string =>
    name
      .split(/\/+/)
      .slice(count === Infinity ? -1 : count)
      .join("/");
  const changed = new Set<string>();
  const removed = new Set<string>();
  for (const [, old = "", next = ""] of text.matchAll(/^--- ([^\t\r\n]+).*\r?\n\+\+\+ ([^\t\r\n]+)/gm)) {
    for (const name of [old, next]) if (name !== "/dev/null") changed.add(stripped(name));
    if ((reversed ? old : next) === "/dev/null") removed.add(stripped(reversed ? next : old));
  }
  for (const [, old = "", next = "", kind] of text.matchAll(/^diff --git (\S+) (.+?)\r?\n(new file|deleted file)?/gm)) {
    changed.add(stripped(old)).add(stripped(next));
    if (kind === (reversed ? "new file" : "deleted file")) removed.add(stripped(old));
  }
  for (const name of changed) call.use("edit", name);
  for (const name of removed) call.use("delete", name);
  if (changed.size === 0) call.unknown("The patch names no file in a form that can be read.");
}
