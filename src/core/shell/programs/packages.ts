import type { Invocation } from "../invocation.ts";
import type { Arguments } from "../options.ts";
import type { Program, Programs } from "../program.ts";
import { known } from "../value.ts";
import { runWithVariables } from "./wrappers.ts";

const REPORTS: Program = {
  operands: "text...",
  flags: "-[aglp] --all --depth --global --json --long --parseable",
  always: ["read ."],
};

/** Fetches a package if need be and runs its program, which is then read like any other. */
const RUNS_PACKAGE: Program = {
  ordered: true,
  options: {
    text: "-[pw] --package --workspace --filter --from --with --python --group --extra --project --spec --registry",
    shell: "-c --call",
    directory: "--directory",
  },
  runsCode: true,
  refine: runPackage,
};

/** npm links a package that lies in a folder, and builds it there. */
const INSTALLS: Program = {
  runsCode: true,
  refine(call, { operands }) {
    for (const operand of operands) {
      const path = /^(?:file:)?((?:\.\.)?\/.*)/s.exec(known(operand) ?? "")?.[1];
      if (path) call.use("read-tree", path);
      if (path && call.isFolder(path)) call.use("folder", path);
    }
  },
};

const NODE_ALIASES = {
  install: "i in ins inst add isntall",
  uninstall: "remove rm un r unlink",
  run: "run-script rum urn",
  test: "t tst",
  publish: "pu pub publ publi publis",
  exec: "x exe",
};

/** Package managers. Nearly all that they do runs code from the project or its dependencies. */
export const packagePrograms = (): Programs => ({
  npm: {
    informs: "--version -v",
    options: { text: "-w --workspace --loglevel --registry --tag --otp --access", name: "--prefix -C" },
    runsCode: true,
    aliases: NODE_ALIASES,
    commands: { exec: RUNS_PACKAGE, install: INSTALLS, "ls list ll la root prefix explain why": REPORTS },
    examples: {
      "npm test": "unknown",
      "npm ls --depth=0": "read .",
      "npm exec -- rimraf dir": "unknown; delete-tree dir",
    },
  },
  "pnpm yarn bun": {
    options: { text: "-F --filter --reporter", directory: "-C --dir --cwd" },
    runsCode: true,
    aliases: { exec: "x", install: "i", uninstall: "remove rm un" },
    commands: { "exec dlx": RUNS_PACKAGE },
    refine(call, given) {
      // These run a dependency's program where no script has its name.
      if (/^(?:ambit|rimraf|shx$)|\/ambit/.test(known(given.operands[0]) ?? "")) runPackage(call, given);
    },
    examples: { "pnpm -C dir dlx rimraf x.ts": "unknown; delete-tree dir/x.ts", "yarn build": "unknown" },
  },
  "npx pnpx bunx uvx": { ...RUNS_PACKAGE, examples: { "npx -y rimraf@5 dir": "unknown; delete-tree dir" } },
  pip: {
    informs: "--version -V",
    runsCode: true,
    commands: {
      install: {
        options: { read: "-r --requirement --constraint", folder: "-t --target --prefix --root" },
        runsCode: true,
      },
      "list show freeze check": {
        operands: "text...",
        flags: "-[flv] --all --files --format --local --user --verbose",
      },
    },
    examples: { "pip3 install -r a": "read a; unknown", "pip show -f x": "" },
  },
  "uv poetry pipenv pdm hatch pipx": {
    informs: "--version -V",
    options: { directory: "--directory" },
    runsCode: true,
    commands: { run: RUNS_PACKAGE },
    examples: { "uv run --with x rm a": "unknown; delete a", "poetry install": "unknown" },
  },
  "bundle direnv asdf mise": {
    runsCode: true,
    commands: {
      "exec x": {
        raw: true,
        refine(call, given) {
          call.runsCode();
          given.operands = given.operands.slice(call.name === "direnv" ? 1 : given.operands.indexOf("--") + 1);
          runWithVariables(call, given);
        },
      },
    },
    examples: { "mise exec node@20 -- rm a": "unknown; delete a", "bundle install": "unknown" },
  },
});

function runPackage(call: Invocation, given: Arguments): void {
  const [program, ...args] = given.operands;
  if (program === undefined) return;
  const name = known(program)?.replace(/(?<=.)@[^/]*$/, "") ?? program;
  call.run([name, ...args.slice(args[0] === "--" ? 1 : 0)]);
}
