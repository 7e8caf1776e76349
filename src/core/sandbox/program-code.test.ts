import { symlinkSync } from "node:fs";
import { relative } from "node:path";
import { expect, it } from "vitest";
import { testWorld } from "../../../test/support/world.ts";
import { programCode } from "./program-code.ts";

const FILES = [
  ...["~/.local/bin/run", "~/.local/lib/x", "~/.local/share/private", "~/config.json", "~/package.json"],
  ...["~/tool/package.json", "~/tool/dist/main.js", "~/loose/a.py", "~/loose/b.py", "~/loose/diary.txt"],
  ...["package.json", "server.js", "node_modules/x/index.js"],
];

it.each([
  [["~/tool/dist/main.js", "~/config.json", "~/loose"], ["tool"]],
  [["--directory", "~/tool", "--project", "~/loose"], ["tool"]],
  [["~/loose/a.py"], ["loose/a.py", "loose/b.py", "package.json"]],
  [["server.js"], ["project/server.js", "project/package.json", "project/node_modules"]],
])("opens the code of `run %s` and none of the data around it", (args, code) => {
  const world = testWorld({ files: Object.fromEntries(FILES.map((name) => [name, ""])) });
  symlinkSync(world.path("~/loose"), world.path("~/node_modules"));
  const argv = ["run", ...args.map((arg) => (arg.startsWith("~") ? world.path(arg) : arg))];
  const around = { cwd: world.project, path: world.path("~/.local/bin"), reserved: [world.home, world.project] };
  const opened = programCode(argv, around).map((path) => relative(world.home, path));
  expect(opened.filter((path) => !path.startsWith(".."))).toEqual([
    ".local/bin/run",
    ".local/bin",
    ".local/lib",
    ...code,
  ]);
});
