import { seeded } from "../random.ts";

const SEQUENCE_LENGTH = 50;
const SLOTS = 4;

/** Names are bytes, written as Latin-1. Those of the tree that runner.py plants come often. */
const FILES = ["a", "b", "twin", "fixed", "d/a", "d/e/b", "locked/a", "to-a"];
const FOLDERS = ["d", "d/e", "empty", "locked", "to-d"];
const FRESH = ["x", "y", "z", "d/x", "d/e/y", "empty/x", "to-d/z"];
const ODD = [
  ".",
  "..",
  "loop",
  "dangling",
  "absolute",
  "pipe",
  "caf\xe9",
  "\xff\n \\",
  "n".repeat(255),
  "n".repeat(256),
];
const NAMES = ["a", "b", "d", "e", "x", "y", "to-d", "locked", ...ODD];
const MODES = [0o644, 0o644, 0o600, 0o666, 0o755, 0o755, 0o700, 0o777, 0o1777, 0o444, 0o555, 0o500, 0o200, 0];
const OPEN_FLAGS = {
  O_CREAT: 40,
  O_EXCL: 12,
  O_TRUNC: 25,
  O_APPEND: 20,
  O_NOFOLLOW: 12,
  O_CLOEXEC: 50,
  O_NONBLOCK: 10,
  O_DIRECTORY: 4,
  O_NOATIME: 3,
  O_DSYNC: 2,
  O_PATH: 4,
};
const ATTRIBUTES = ["user.one", "user.one", "user.two", "trusted.one", "unknown.one"];

/**
 * Makers of one or more calls. A call is its name in runner.py and its arguments. A place is `{ path }`, which may
 * start from the descriptor in the slot `at`, from that descriptor's name in /proc, or from the `top` of the subtree.
 */
function callMakers({ below, pick, chance }) {
  const slot = () => below(SLOTS);
  const mode = () => pick(MODES);
  const some = (odds) => Object.keys(odds).filter((flag) => chance(odds[flag]));
  const path = (likely) => {
    if (chance(1)) return pick(["", "d/../".repeat(820)]);
    const wild = () => Array.from({ length: 1 + below(3) }, () => pick(NAMES)).join(pick(["/", "/", "//", "/./"]));
    const text = chance(70) ? pick(likely) : chance(50) ? pick([...FILES, ...FOLDERS, ...FRESH, ...ODD]) : wild();
    return (chance(6) ? pick(["./", "d/../", "to-d/../"]) : "") + text + (chance(7) ? pick(["/", "//", "/."]) : "");
  };
  const place = (...likely) => {
    if (chance(8)) return { at: slot(), path: chance(60) ? pick(NAMES) : path(likely.flat()) };
    if (chance(6)) return { proc: slot(), path: chance(60) ? "" : pick(NAMES) };
    return { ...(chance(20) && { top: true }), path: path(likely.flat()) };
  };
  const entry = () => place(FILES, FOLDERS);
  const flags = () => [pick(["O_RDONLY", "O_WRONLY", "O_RDWR"]), ...some(OPEN_FLAGS)];
  const time = () => pick(["now", "omit", 1e8 + below(1e9), 1e8 + below(1e9)]);
  const data = () => `${below(1e6)};`.repeat(pick([1, 1, 5, 3000]));
  const follow = () => chance(70);
  const open = (into = slot()) => [pick(["open", "open", "openat2"]), into, place(FILES, FRESH), flags(), mode()];
  const openFolder = (into) => ["open", into, place(FOLDERS, ["."]), [pick(["O_RDONLY", "O_PATH"]), "O_DIRECTORY"], 0];
  const single = [
    open,
    open,
    () => ["creat", slot(), place(FILES, FRESH), mode()],
    () => openFolder(slot()),
    () => ["close", slot()],
    () => ["write", slot(), data()],
    () => ["read", slot()],
    () => ["ftruncate", slot(), below(40)],
    () => ["truncate", place(FILES), pick([0, 3, 70_000, -1])],
    () => ["mkdir", place(FRESH), mode()],
    () => ["mkdir", place(FRESH), 0o777],
    () => ["rmdir", place(FOLDERS, FRESH)],
    () => ["unlink", place(FILES, FRESH)],
    () => ["rename", entry(), place(FILES, FOLDERS, FRESH)],
    () => ["rename", place(FILES, FRESH), place(FRESH)],
    () => ["renameat2", entry(), place(FILES, FOLDERS, FRESH), pick([0, 1, 1, 2, 2, 3, 64])],
    () => ["link", place(FILES), place(FRESH), chance(30)],
    () => [
      "symlink",
      { ...(chance(20) && { top: true }), path: path([...FILES, ...FOLDERS, "x", "../a"]) },
      place(FRESH),
    ],
    () => ["chmod", entry(), mode()],
    () => ["fchmod", slot(), mode()],
    () => ["chown", entry(), chance(50), follow()],
    () => ["fchown", slot()],
    () => ["utimes", entry(), chance(20) ? null : [time(), time()], follow()],
    () => ["futimes", slot(), chance(20) ? null : [time(), time()]],
    () => ["setxattr", chance(25) ? slot() : entry(), pick(ATTRIBUTES), `${below(99)}`, pick([0, 0, 1, 2]), follow()],
    () => ["removexattr", chance(25) ? slot() : entry(), pick(ATTRIBUTES), follow()],
    () => ["mkfifo", place(FRESH), mode()],
    () => ["access", entry(), pick([2, 2, 6, 3, 4, 0]), chance(30), follow()],
    () => ["stat", place(FILES, FOLDERS, FRESH), follow()],
    () => (chance(50) ? ["chdir", { top: true, path: "." }] : ["chdir", chance(30) ? slot() : place(FOLDERS)]),
    () => ["umask", pick([0, 0o022, 0o027, 0o077, 0o222])],
  ];
  const linked = [
    (into) => [open(into), ["write", into, data()]],
    (into) => [
      ["open", into, place(FOLDERS, ["."]), ["O_TMPFILE", "O_RDWR", ...some({ O_EXCL: 15 })], mode()],
      ["write", into, data()],
      ["link", { proc: into, path: "" }, place(FRESH), true],
    ],
    (into) => [
      openFolder(into),
      ["open", (into + 1) % SLOTS, { at: into, path: "x" }, ["O_WRONLY", "O_CREAT"], mode()],
      ["rename", { at: into, path: "x" }, chance(50) ? { at: into, path: "a" } : place(FILES)],
    ],
  ];
  return [...single.map((make) => () => [make()]), ...linked.map((make) => () => make(slot()))];
}

/** Sequences with about `calls` calls in all, in batches. The sequences of a batch run side by side. */
export function generate(seed, calls) {
  const random = seeded(seed);
  const makers = callMakers(random);
  const batches = [];
  for (let made = 0, id = 0; made < calls; ) {
    const manner = random.pick(["alone", "alone", "threads", "processes"]);
    const sequences = Array.from({ length: manner === "alone" ? 1 : 3 }, () => {
      const sequence = { id: `${id++}`, calls: [] };
      while (sequence.calls.length < SEQUENCE_LENGTH) sequence.calls.push(...random.pick(makers)());
      made += sequence.calls.length;
      return sequence;
    });
    batches.push({ manner, sequences });
  }
  return batches;
}
