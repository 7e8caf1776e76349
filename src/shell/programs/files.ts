import type { Programs } from "../program.ts";

export const FILES: Programs = {
  "cat head tail wc": { operands: "read...", flags: "*", options: { text: "-n" } },
  ls: { operands: "list...=.", flags: "*" },
  "touch tee": { operands: "write...", flags: "-a" },
  mkdir: { operands: "folder...", flags: "-p" },
  rm: { operands: "delete...", flags: "-f", when: { "-r -R": { operands: "delete-tree..." } } },
};
