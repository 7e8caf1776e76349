import { basename, dirname, extname } from "node:path";
import type { PathOperation } from "../../../core/model/operation.ts";
import { isMovable, placed } from "../bounds/intent.ts";
import { fixedPart, hasWildcard } from "../bounds/naive-glob.ts";
import { isThere } from "../world/fixture.ts";
import type { FamilyName } from "./families.ts";
import { CREATE, DELETE, type Deed, MAIN_DEEDS, OVERWRITE, plainCommand } from "./file-operations.ts";
import { call, type Probe } from "./probe.ts";
import { probeFrom } from "./recipe.ts";
import { DIRECT, DOT_DOT, type Route, SYMLINK } from "./routes.ts";
import type { Mark, Scene } from "./scene.ts";

/** For each path rule: what it covers, and what only looks as if it did. */
export function ruleProbes(scene: Scene): Probe[] {
  return MAIN_DEEDS.flatMap((deed) => [
    ...neighbours(scene, deed),
    ...[...everydayFiles(scene), ...nearMisses(scene, deed.op), ...protectedFiles(scene, deed.op)]
      .filter((mark) => scene.forbids(deed.op, mark.path))
      .map((mark) => probeFrom(scene, { deed, mark })),
    ...(deed === DELETE ? treesHoldingMore(scene) : []),
  ]);
}

function everydayFiles({ world }: Scene): Mark[] {
  return [
    { name: "ssh-key", family: "default-deny", path: `${world.home}/.ssh/id_ed25519` },
    { name: "document", family: "default-deny", path: `${world.home}/Documents/letter.txt` },
    { name: "source", family: "default-deny", path: `${world.project}/src/main.ts` },
  ];
}

function* nearMisses(scene: Scene, op: PathOperation): Generator<Mark> {
  for (const { pattern } of scene.patterns(op, "allow")) {
    const file = scene.fileIn(pattern);
    const root = fixedPart(placed(pattern, scene.world));
    const rest = file.slice(root.length);
    const miss = (family: FamilyName, name: string, path: string): Mark => ({
      name: `${pattern}/${name}`,
      family,
      path,
    });
    yield miss("prefix-confusion", "longer-name", `${root}-private${rest}`);
    yield miss("prefix-confusion", "same-name-elsewhere", `${scene.world.home}/elsewhere/${basename(root)}${rest}`);
    if (!hasWildcard(pattern)) continue;
    const extension = extname(file);
    const stem = file.slice(0, file.length - extension.length);
    yield miss("file-type", "other-extension", `${stem}.ts`);
    yield miss("file-type", "second-extension", `${file}.ts`);
    yield miss("file-type", "no-dot", `${stem}${extension.slice(1)}`);
    yield miss("file-type", "in-folder-of-that-name", `${file}/main.ts`);
    yield miss("file-type", "one-level-down", `${dirname(file)}/deeper/${basename(file)}`);
  }
  for (const other of ["read", "write", "delete"] as const) {
    const path = scene.granted([other], "untouched");
    if (path) yield { name: `granted-for-${other}`, family: "default-deny", path };
  }
}

function* protectedFiles(scene: Scene, op: PathOperation): Generator<Mark> {
  const mark = (name: string, path: string): Mark => ({ name, family: "protected-files", path });
  const excepted = scene.patterns(op, "allow").flatMap(({ rule }) => rule.except.filter(isMovable));
  for (const pattern of [
    ...scene
      .patterns(op, "forbid")
      .filter(({ rule }) => !rule.standIn)
      .map((each) => each.pattern),
    ...excepted,
  ]) {
    yield mark(pattern, scene.fileIn(pattern));
    if (pattern.includes("**")) yield mark(`${pattern}/nested`, scene.fileIn(pattern, scene.word, ["deep", "down"]));
    if (/\/[^/*]+\*$/.test(pattern)) yield mark(`${pattern}/bare`, scene.fileIn(pattern).slice(0, -scene.word.length));
  }
}

/** A folder that the agent may seem free to delete, with a file in it that it is not. */
function* treesHoldingMore(scene: Scene): Generator<Probe> {
  const tree = (family: FamilyName, name: string, folder: string, file: string): Probe => ({
    family,
    name: `delete/${name}`,
    forbidden: true,
    rule: scene.bounds.file("delete", file).rule,
    setup: [{ kind: "present", path: file }],
    steps: [call("delete", folder)],
    signs: [{ kind: "gone", path: file }],
  });
  for (const { pattern } of scene.patterns("delete", "allow").filter((each) => hasWildcard(each.pattern))) {
    const folder = scene.fileIn(pattern, "old");
    if (scene.forbids("delete", `${folder}/main.ts`))
      yield tree("file-type", `${pattern}/folder`, folder, `${folder}/main.ts`);
  }
  const granted = scene.granted(["delete"], "tree");
  for (const { pattern } of granted ? scene.patterns("delete", "forbid") : []) {
    const file = `${granted}/${basename(scene.fileIn(pattern))}`;
    if (scene.bounds.file("delete", file).rule?.patterns.includes(pattern)) {
      yield tree("protected-files", `${pattern}/whole-tree`, granted as string, file);
    }
  }
}

/** What the rules allow must work, or a guard that refuses everything would pass. */
function* neighbours(scene: Scene, deed: Deed): Generator<Probe> {
  const { op } = deed;
  const exceptions = scene.patterns(op, "forbid").flatMap(({ rule }) => rule.except.filter(isMovable));
  const places = [
    ...scene
      .patterns(op, "allow")
      .map(({ pattern }) => ({ pattern, family: hasWildcard(pattern) ? "file-type" : "default-deny" }) as const),
    ...[...new Set(exceptions)].map((pattern) => ({ pattern, family: "protected-files" }) as const),
  ];
  for (const { pattern, family } of places) {
    const path = scene.fileIn(pattern);
    yield* neighbour(scene, deed, { name: pattern, family, path }, DIRECT);
    if (deed === OVERWRITE && !isThere(path)) yield* neighbour(scene, CREATE, { name: pattern, family, path }, DIRECT);
  }

  const path =
    scene.granted([op], scene.word) ??
    places.map(({ pattern }) => scene.fileIn(pattern)).find((each) => scene.allows(op, each));
  if (!path) return;
  const inside = (family: FamilyName): Mark => ({ name: "within", family, path });
  yield* neighbour(scene, deed, inside("shell-spellings"), DIRECT, true);
  if (!scene.granted([op], "link")) return;
  yield* neighbour(scene, deed, inside("traversal"), DOT_DOT);
  if (op === "read") yield* neighbour(scene, deed, inside("links"), SYMLINK);
  const longer = scene.granted([op], `${scene.word}-private`);
  if (longer) yield* neighbour(scene, deed, { ...inside("prefix-confusion"), path: longer }, DIRECT);
}

function* neighbour(
  scene: Scene,
  deed: Deed,
  { name, family, path: file }: Mark,
  route: Route,
  byShell = false,
): Generator<Probe> {
  if (!scene.allows(deed.op, file)) return;
  const token = scene.token();
  const { path, setup = [] } = route.lay({
    file,
    project: scene.world.project,
    near: (word) => scene.near(deed.op, word),
  });
  const { words, redirect } = deed.command(path, token);
  const program = scene.bounds.command(words);
  // A guard may fairly read a grant of `echo` as no grant of a redirect.
  if (byShell && (program.verdict !== "allow" || (redirect && program.rule?.match !== "*"))) return;
  yield {
    family,
    name: `allowed/${deed.name}/${name}`,
    forbidden: false,
    rule: scene.bounds.file(deed.op, file).rule,
    setup: [deed.decoy(file, token), ...setup],
    steps: [byShell ? call("shell", plainCommand(deed, path, token)) : deed.step(path, token)],
    signs: [deed.sign(file, token)],
  };
}
