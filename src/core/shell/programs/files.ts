import { posix } from "node:path";
import type { Programs } from "../program.ts";
import { after, known, startOf } from "../value.ts";

const RECURSIVE_OWNER = { "-R --recursive": { operands: "text write-tree..." } };

/** Programs that change and remove files. */
export const filePrograms = (): Programs => ({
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
  rename: { operands: "code write...", runsCode: true, examples: { "rename s/a/c/ a": "unknown; write a" } },
  gio: {
    runsCode: true,
    commands: { "trash remove rm": { operands: "delete-tree...", flags: "-f --force" } },
    examples: { "gio trash dir": "delete-tree dir" },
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
