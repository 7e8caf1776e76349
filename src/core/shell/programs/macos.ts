import type { Programs } from "../program.ts";

/** Programs of macOS that have no namesake elsewhere. */
export const macPrograms = (): Programs => ({
  ditto: {
    operands: "read-tree... write-tree",
    flags: "-[ckvV] --keepParent --sequesterRsrc",
    refine: (call) => call.unknown("Which files get which names is not known."),
    examples: { "ditto dir new": "read-tree dir; write-tree new; unknown" },
  },
  pbcopy: { examples: { "pbcopy < a": "read a" } },
  mdls: { operands: "read...", flags: "-raw", options: { text: "-name" }, examples: { "mdls a": "read a" } },
  otool: { operands: "read...", flags: "-[DfhlLtvV]", examples: { "otool -L a": "read a" } },
  plutil: {
    operands: "read...",
    flags: "-[ps] -lint",
    options: { text: "-convert", write: "-o" },
    refine(call, given) {
      if (given.has("-convert") && !given.has("-o")) for (const file of given.operands) call.use("write", file);
    },
    examples: {
      "plutil -p a": "read a",
      "plutil -convert json -o - a": "read a",
      "plutil -convert xml1 a": "read a; write a",
    },
  },
  "xcode-select": { flags: "-p --print-path", examples: { "xcode-select -p": "", "xcode-select -r": "unknown" } },
});
