import { expect, test } from "vitest";
import { loadPolicy } from "../../config/policy-loader.ts";
import { PathFilter } from "../../decide/path-filter.ts";
import { planView } from "./plan.ts";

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
  const whole = { isSupervised: true, writable: [], named: [], removed: [], tempFolders: ["/t"], ...needs };
  const { trees, byName } = planView(
    policy,
    new PathFilter(policy, { op: "read", approved: [], needed: [] }),
    whole,
    DISK,
  );
  return [
    ...trees.map(({ root, writable }) => `${writable ? "write" : "read"} ${root}`),
    ...byName.map(({ path, folder }) => `share ${path} in ${folder}`),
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
  ["the whole project as one tree", { allow: { read: ["."], write: ["src"] } }, {}, ["write /u/p"]],
  [
    "only what may be written where nothing is supervised",
    { allow: { read: ["."], write: ["src"] } },
    { isSupervised: false },
    ["read /u/p", "write /u/p/src"],
  ],
  [
    "the folder of a writable file that is in sight",
    { allow: { read: ["~/notes"], write: ["~/notes/a"] } },
    {},
    ["write /u/notes"],
  ],
  [
    "single entries where that folder is out of sight",
    { allow: { read: ["~/todo"], write: ["~/todo", "~/new/a"] } },
    {},
    ["share /u/new/a in /u", "share /u/todo in /u", "write /u/todo"],
  ],
  [
    "named temp paths and no others",
    { allow: { read: ["/t"], write: ["/t"] } },
    { named: ["/t/data", "/t/file"] },
    ["share /t/file in /t", "write /t/data", "write /t/file"],
  ],
  [
    "a private folder around what the command removes",
    { allow: { read: ["/t"], write: ["/t"] } },
    { named: ["/t/data"], removed: ["/t/data"] },
    ["share /t/data in /t", "write /t/data"],
  ],
])("plans %s", async (_title, rules, needs, expected) => {
  expect(await plan(rules, needs)).toEqual(expected);
});

test("a narrowed policy's wide grant mounts no folder in which the policy above it allows nothing", async () => {
  const above = await loadPolicy({
    policy: { version: 1, allow: { read: ["."] }, deny: { read: ["**/.env"] } },
    cwd: "/u/p",
    env: { HOME: "/u" },
    layersAbove: [],
  });
  const policy = above.narrow({ document: { allow: { read: ["/"] } }, label: "narrowed", folder: "/u/p" });
  const reading = new PathFilter(policy, { op: "read", approved: [], needed: ["/t/data"] });
  expect(["/u", "/u/p", "/u/notes", "/t"].map((folder) => reading.isUniformBelow(folder))).toEqual([
    false,
    false,
    true,
    false,
  ]);
});
