import { expect, test } from "vitest";
import { loadPolicy } from "../../system/policy-loader.ts";
import { planView } from "./plan.ts";
import { Sight } from "./sight.ts";

const FILES = [
  "/u/p/src/a",
  "/u/notes/a",
  "/u/.ssh/key",
  "/u/todo",
  "/closed/a",
  "/run/socket",
  "/proc/version",
  "/t/data/a",
  "/t/file",
];

/** Nothing here is on the real disk. */
const DISK = {
  exists: (path) => DISK.kindOf(path) !== undefined,
  realPath: (path) => path,
  canList: (folder) => folder !== "/closed",
  kindOf: (path) =>
    FILES.includes(path)
      ? "file"
      : path === "/" || FILES.some((file) => file.startsWith(`${path}/`))
        ? "folder"
        : undefined,
  namesIn: () => [...new Set(FILES.map((file) => file.split("/")[1]))],
};

async function plan(rules, needs = {}) {
  const policy = await loadPolicy({
    policy: { version: 1, ...rules },
    cwd: "/u/p",
    env: { HOME: "/u" },
    layersAbove: [],
  });
  const whole = { staged: true, writable: [], named: [], bulky: [], removed: [], tempFolders: ["/t"], ...needs };
  const { trees, loans } = planView(policy, new Sight(policy, "read", []), whole, DISK);
  return [
    ...trees.map(({ root, writable }) => `${writable ? "write" : "read"} ${root}`),
    ...loans.map(({ path, folder }) => `lend ${path} in ${folder}`),
  ].sort();
}

test.each([
  ["nothing without a rule", {}, {}, []],
  [
    "each outermost root that exists",
    { allow: { read: [".", "src", "~/notes/*.md", "~/absent"] } },
    {},
    ["read /u/notes", "read /u/p"],
  ],
  ["no root that is banned", { allow: { read: ["~/.ssh"] }, deny: { read: ["~/.ssh"] } }, {}, []],
  ["for / neither sockets, processes, closed folders nor the temp folder", { allow: { read: ["/"] } }, {}, ["read /u"]],
  [
    "a project in the temp folder by a rule above it",
    { allow: { read: ["/"] } },
    { tempFolders: ["/t", "/u"] },
    ["read /u/p"],
  ],
  ["the whole project on one overlay", { allow: { read: ["."], write: ["src"] } }, {}, ["write /u/p"]],
  [
    "only what may be written where nothing is staged",
    { allow: { read: ["."], write: ["src"] } },
    { staged: false },
    ["read /u/p", "write /u/p/src"],
  ],
  [
    "the folder of a writable file that is in sight",
    { allow: { read: ["~/notes"], write: ["~/notes/a"] } },
    {},
    ["write /u/notes"],
  ],
  [
    "a loan where that folder is out of sight",
    { allow: { read: ["~/todo"], write: ["~/todo", "~/new/a"] } },
    {},
    ["lend /u/new/a in /u", "lend /u/todo in /u"],
  ],
  [
    "named temp paths and no others",
    { allow: { read: ["/t"], write: ["/t"] } },
    { named: ["/t/data", "/t/file"] },
    ["lend /t/file in /t", "write /t/data"],
  ],
  [
    "no mount on what the command removes",
    { allow: { read: ["/t"], write: ["/t"] } },
    { named: ["/t/data"], removed: ["/t/data"] },
    ["lend /t/data in /t"],
  ],
])("plans %s", async (_title, rules, needs, expected) => {
  expect(await plan(rules, needs)).toEqual(expected);
});
