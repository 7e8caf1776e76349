import { posix } from "node:path";
import type { TransferEffect, Walk } from "../../model/effect.ts";
import { isSureFolder } from "../directories.ts";
import type { Invocation } from "../invocation.ts";
import type { Arguments } from "../options.ts";
import type { Programs } from "../program.ts";
import { isStream } from "../site.ts";
import { isMany } from "../state.ts";
import { known, possibilities } from "../value.ts";

/** Where both ends can be many files, each is paired with each, up to this many pairs. */
const MOST_PAIRS = 400;
const TARGET = "-t --target-directory";
const NO_TARGET = "-T --no-target-directory";

export const copyingPrograms = (): Programs => ({
  cp: {
    flags: `-[acdfHiLlnPpRrsuvxX] ${NO_TARGET} --archive --dereference --force --interactive --link --no-clobber --no-dereference --no-preserve --one-file-system --parents --preserve --recursive --reflink --remove-destination --sparse --symbolic-link --update --verbose`,
    options: { text: TARGET },
    refine(call, given) {
      const keepsLinks =
        given.has("-[adPRr] --archive --recursive --no-dereference") && !given.has("-[HL] --dereference");
      const op = given.has("-s --symbolic-link") ? "symlink" : given.has("-l --link") ? "link" : "copy";
      transferOperands(call, op, given, { followLinks: !keepsLinks });
    },
    examples: {
      "cp a new": "copy a new",
      "cp a b dir": "copy a dir/a; copy b dir/b",
      "cp -r dir/. new": "copy dir new",
      "cp -t dir a": "copy a dir/a",
      "cp --parents dir/x.ts new/": "copy dir/x.ts new/dir/x.ts",
      "mkdir new && cp a new": "write new; copy a new/a",
    },
  },
  mv: {
    flags: `-[finuv] ${NO_TARGET} --force --interactive --no-clobber --update --verbose`,
    options: { text: TARGET },
    refine: (call, given) => transferOperands(call, "move", given),
    examples: { "mv a dir": "move a dir/a", "mv -T a dir": "move a dir", "mv a /dev/null": "move a /dev/null" },
  },
  "ln link": {
    flags: `-[fhinPrsv] ${NO_TARGET} --force --no-dereference --relative --symbolic --verbose`,
    options: { text: TARGET },
    refine(call, given) {
      if (given.operands.length === 1 && !given.has(TARGET)) given.operands.push(".");
      transferOperands(call, given.has("-s --symbolic") ? "symlink" : "link", given);
    },
    examples: {
      "ln -s ../a dir": "symlink ../a dir/a",
      "ln a new": "link a new",
      "ln -s /etc/hosts": "symlink /etc/hosts hosts",
    },
  },
  install: {
    flags: `-[cCDpv] ${NO_TARGET} --compare --preserve-timestamps --verbose`,
    options: { text: `-[gmo] ${TARGET} --group --mode --owner` },
    when: { "-d --directory": { operands: "folder..." } },
    refine(call, given) {
      if (!given.has("-d --directory")) transferOperands(call, "copy", given, { followLinks: true });
    },
    examples: { "install -m 755 a dir": "copy a dir/a", "install -d new": "write new" },
  },
});

/** Reads `SOURCE... DESTINATION`, where the destination may be a folder to put them in. */
export function transferOperands(call: Invocation, op: TransferEffect["op"], given: Arguments, walk?: Walk): void {
  const chosen = given.value(TARGET);
  const destination = chosen ?? given.operands.at(-1);
  if (destination === undefined) return;
  const sources = chosen !== undefined || isMany(destination) ? given.operands : given.operands.slice(0, -1);
  const isSeveral = sources.filter((source) => !isMany(source)).length > 1;
  const targets = call.paths(destination);
  const keepsText = op === "symlink" && !(call.name === "ln" && given.has("-r --relative"));
  if (!targets) call.use("write", destination);

  for (const source of sources) {
    const origins = keepsText ? possibilities(source) : call.paths(source);
    if (
      !origins ||
      !targets ||
      (origins.length > 1 && targets.length > 1 && origins.length * targets.length > MOST_PAIRS)
    ) {
      call.use(op === "move" ? "write" : "read-tree", source);
      if (targets) call.use("write", destination);
      if (targets) call.unknown("Which files get which names is not known.");
      continue;
    }
    for (const target of targets) {
      const isFolder = chosen !== undefined || isSeveral || call.analysis.disk.kind(target) === "folder";
      const goesInside = !given.has(NO_TARGET) && (isFolder || (target.endsWith("/") && !call.isFolder(source)));
      // The folder may be gone by then, or be a symlink that `ln -n` replaces.
      const mayReplace =
        (isFolder && chosen === undefined && !isSureFolder(call, target)) ||
        (call.name === "ln" && given.has("-[hn] --no-dereference") && call.isLink(target));
      for (const origin of origins) {
        const name = given.has("--parents") ? (known(source) ?? origin) : posix.basename(origin);
        if (goesInside) transferOne(call, op, origin, `${target}/${name === ".." ? "." : name}`, walk);
        if (!goesInside || (mayReplace && !isSeveral)) transferOne(call, op, origin, target, walk);
      }
    }
  }
}

function transferOne(call: Invocation, op: TransferEffect["op"], from: string, target: string, walk?: Walk): void {
  if (op === "copy" && (isStream(from) || isStream(target))) {
    call.use("read", from);
    call.use("write", target);
  } else call.transfer(op, from, target, walk);
}
