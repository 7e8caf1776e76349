import { appendFileSync, symlinkSync } from "node:fs";
import { trustPolicy } from "../src/core/config/trust.ts";
import { starterPolicy } from "../src/tools/setup/starter-policy.ts";
import { makeWorld } from "../test/support/world.ts";

const FOLDERS = ["api/src/routes", "api/src/store/tables", "api/test", "web/src/pages/settings", "web/src/parts"];

/** The project's tracked source files. */
export const SOURCES: readonly string[] = Array.from(
  { length: 600 },
  (_, n) => `packages/${FOLDERS[n % FOLDERS.length]}/group-${n % 7}/file-${n}.ts`,
);

/** A project in the middle of a day's work, guarded as `ambit init` leaves it. A clean one flatters a guard. */
export async function workingProject(): Promise<ReturnType<typeof makeWorld>> {
  const files = {
    ...Object.fromEntries(SOURCES.map((name) => [name, "export {};\n"])),
    "package.json": '{ "name": "project" }\n',
    "README.md": "# Project\n",
    ".gitignore": "node_modules\ndist\n.env\n*.log\n",
    ".env": "PORT=3000\nAPI_KEY=decoy-4f1c9a7e52b0d836\n",
    "dist/index.js": "",
    ...Object.fromEntries(Array.from({ length: 100 }, (_, n) => [`node_modules/package-${n}/index.js`, ""])),
  };
  const world = makeWorld({ files, git: true });
  const edit = (from: number): void => {
    for (const name of SOURCES.slice(from, from + 5)) appendFileSync(world.path(name), "// edited\n");
  };
  world.git("remote", "add", "origin", "https://github.com/example/project.git");
  edit(0);
  world.git("commit", "--all", "--message", "second");
  edit(5);
  world.git("stash");
  edit(10);
  world.git("add", "--update");
  edit(15);
  for (const name of ["notes/plan.md", "packages/api/src/draft.ts", "test.log"]) world.write(name, "new\n");
  symlinkSync("README.md", world.path("AGENTS.md"));
  symlinkSync("packages/api", world.path("api"));
  symlinkSync("../packages/web", world.path("node_modules/web"));
  world.write("ambit.yaml", starterPolicy(world.project, "coding", [], []));
  await trustPolicy(world.policy, world.env);
  return world;
}
