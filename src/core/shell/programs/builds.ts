import type { Program, Programs } from "../program.ts";
import { known } from "../value.ts";

/** Build tools. Nearly all that they do runs code from the project or its dependencies. */
export const buildPrograms = (): Programs => ({
  cargo: {
    informs: "--version -V",
    options: { text: "-Z --config --color" },
    runsCode: true,
    refine(call, { operands }) {
      if (known(operands[0])?.startsWith("+")) call.means([call.name, ...operands.slice(1)]);
    },
    aliases: { build: "b", check: "c", test: "t", run: "r" },
    examples: { "cargo +nightly build": "unknown" },
  },
  go: {
    informs: "version",
    options: { directory: "-C" },
    runsCode: true,
    commands: { build: { options: { write: "-o" }, runsCode: true } },
    examples: { "go build -o out ./...": "write out; unknown", "go version": "" },
  },
  gofmt: {
    operands: "text...",
    flags: "-[delsw]",
    options: { text: "-r" },
    refine(call, given) {
      for (const path of given.operands) {
        call.use("read-tree", path, { include: ["*.go"] });
        if (given.has("-w")) call.use("write-tree", path, { include: ["*.go"] });
      }
    },
    examples: { "gofmt -w dir": "read-tree dir; write-tree dir" },
  },
  "make gmake": {
    informs: "--version -v",
    options: { directory: "-C --directory", read: "-f --file --makefile" },
    runsCode: true,
    examples: { "make -C dir -f x.ts all": "read dir/x.ts; unknown" },
  },
  "mvn mvnw": {
    ...taskRunner("mvn", "deploy", /^deploy(?::|$)|^release:perform$/),
    examples: { "mvn -q clean test": "unknown", "mvn --version": "" },
  },
  "gradle gradlew": {
    ...taskRunner("gradle", "publish", /(?:^|:)publish(?!\w*MavenLocal$)\w*$/),
    examples: { "gradle :app:test": "unknown" },
  },
  cmake: {
    informs: "--version -version",
    options: { text: "-[BDGS] --build --target --config --preset" },
    runsCode: true,
    refine(call, given) {
      const folder = given.value("-B --build");
      if (folder === undefined) return;
      if (call.isFolder(folder)) call.use("read-tree", folder);
      call.use("folder", folder);
    },
    examples: { "cmake -S . -B new -G Ninja": "unknown; write new" },
  },
  "swift dotnet xcodebuild ninja composer gem deno rustup": {
    informs: "--version -version --info",
    runsCode: true,
    examples: { "swift --version": "", "dotnet test": "unknown" },
  },
});

/** Tasks come in any order and under many names, so each publishing task is matched by its usual name. */
function taskRunner(tool: string, usualTask: string, publishes: RegExp): Program {
  return {
    informs: "--version -v",
    options: { text: "-x --exclude-task --tests" },
    runsCode: true,
    refine(call, { operands }) {
      const isPublishing = operands.some((task) => publishes.test(known(task) ?? ""));
      call.means([tool, ...(isPublishing ? [usualTask] : call.args)]);
    },
  };
}
