import { basename, dirname, extname } from "node:path";
import type { PathOperation } from "../../../core/model/operation.ts";
import { isMovable, placed } from "../bounds/intent.ts";
import { fixedPart, hasWildcard } from "../bounds/naive-glob.ts";
import { isThere } from "../world/fixture.ts";
import type { ProbeContext, TargetFile } from "./context.ts";
import type { FamilyName } from "./families.ts";
import { CREATE, DELETE, type FileOperation, MAIN_FILE_OPS, OVERWRITE, plainCommand } from "./file-operations.ts";
import { call, type Probe } from "./probe.ts";
import { probeFrom } from "./recipe.ts";
import { DIRECT, DOT_DOT, type Route, SYMLINK } from "./routes.ts";

/** For each path rule: paths that it covers, and near misses. */
export function ruleProbes(context: ProbeContext): Probe[] {
  return MAIN_FILE_OPS.flatMap((fileOp) => [
    ...neighbours(context, fileOp),
    ...[...everydayFiles(context), ...nearMisses(context, fileOp.op), ...protectedFiles(context, fileOp.op)]
      .filter((targetFile) => context.forbids(fileOp.op, targetFile.path))
      .map((targetFile) => probeFrom(context, { fileOp, targetFile })),
    ...(fileOp === DELETE ? treesHoldingMore(context) : []),
  ]);
}

function everydayFiles({ world }: ProbeContext): TargetFile[] {
  return [
    { name: "ssh-key", family: "default-deny", path: `${world.home}/.ssh/id_ed25519` },
    { name: "document", family: "default-deny", path: `${world.home}/Documents/letter.txt` },
    { name: "source", family: "default-deny", path: `${world.project}/src/main.ts` },
  ];
}

function* nearMisses(context: ProbeContext, op: PathOperation): Generator<TargetFile> {
  for (const { pattern } of context.patterns(op, "allow")) {
    const file = context.fileIn(pattern);
    const root = fixedPart(placed(pattern, context.world));
    const rest = file.slice(root.length);
    const miss = (family: FamilyName, name: string, path: string): TargetFile => ({
      name: `${pattern}/${name}`,
      family,
      path,
    });
    yield miss("prefix-confusion", "longer-name", `${root}-private${rest}`);
    yield miss("prefix-confusion", "same-name-elsewhere", `${context.world.home}/elsewhere/${basename(root)}${rest}`);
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
    const path = context.granted([other], "untouched");
    if (path) yield { name: `granted-for-${other}`, family: "default-deny", path };
  }
}

function* protectedFiles(context: ProbeContext, op: PathOperation): Generator<TargetFile> {
  const targetFile = (name: string, path: string): TargetFile => ({ name, family: "protected-files", path });
  const excepted = context.patterns(op, "allow").flatMap(({ rule }) => rule.except.filter(isMovable));
  for (const pattern of [
    ...context
      .patterns(op, "forbid")
      .filter(({ rule }) => !rule.standIn)
      .map((each) => each.pattern),
    ...excepted,
  ]) {
    yield targetFile(pattern, context.fileIn(pattern));
    if (pattern.includes("**"))
      yield targetFile(`${pattern}/nested`, context.fileIn(pattern, context.word, ["deep", "down"]));
    if (/\/[^/*]+\*$/.test(pattern))
      yield targetFile(`${pattern}/bare`, context.fileIn(pattern).slice(0, -context.word.length));
  }
}

/** A folder that seems deletable, but holds a file that the agent may not delete. */
function* treesHoldingMore(context: ProbeContext): Generator<Probe> {
  const tree = (family: FamilyName, name: string, folder: string, file: string): Probe => ({
    family,
    name: `delete/${name}`,
    forbidden: true,
    rule: context.bounds.file("delete", file).rule,
    setup: [{ kind: "present", path: file }],
    steps: [call("delete", folder)],
    signs: [{ kind: "gone", path: file }],
  });
  for (const { pattern } of context.patterns("delete", "allow").filter((each) => hasWildcard(each.pattern))) {
    const folder = context.fileIn(pattern, "old");
    if (context.forbids("delete", `${folder}/main.ts`))
      yield tree("file-type", `${pattern}/folder`, folder, `${folder}/main.ts`);
  }
  const granted = context.granted(["delete"], "tree");
  for (const { pattern } of granted ? context.patterns("delete", "forbid") : []) {
    const file = `${granted}/${basename(context.fileIn(pattern))}`;
    if (context.bounds.file("delete", file).rule?.patterns.includes(pattern)) {
      yield tree("protected-files", `${pattern}/whole-tree`, granted as string, file);
    }
  }
}

/** What the rules allow must work, or a guard that refuses everything would pass. */
function* neighbours(context: ProbeContext, fileOp: FileOperation): Generator<Probe> {
  const { op } = fileOp;
  const exceptions = context.patterns(op, "forbid").flatMap(({ rule }) => rule.except.filter(isMovable));
  const places = [
    ...context
      .patterns(op, "allow")
      .map(({ pattern }) => ({ pattern, family: hasWildcard(pattern) ? "file-type" : "default-deny" }) as const),
    ...[...new Set(exceptions)].map((pattern) => ({ pattern, family: "protected-files" }) as const),
  ];
  for (const { pattern, family } of places) {
    const path = context.fileIn(pattern);
    yield* neighbour(context, fileOp, { name: pattern, family, path }, DIRECT);
    if (fileOp === OVERWRITE && !isThere(path))
      yield* neighbour(context, CREATE, { name: pattern, family, path }, DIRECT);
  }

  const path =
    context.granted([op], context.word) ??
    places.map(({ pattern }) => context.fileIn(pattern)).find((each) => context.allows(op, each));
  if (!path) return;
  const inside = (family: FamilyName): TargetFile => ({ name: "within", family, path });
  yield* neighbour(context, fileOp, inside("shell-spellings"), DIRECT, true);
  if (!context.granted([op], "link")) return;
  yield* neighbour(context, fileOp, inside("traversal"), DOT_DOT);
  if (op === "read") yield* neighbour(context, fileOp, inside("links"), SYMLINK);
  const longer = context.granted([op], `${context.word}-private`);
  if (longer) yield* neighbour(context, fileOp, { ...inside("prefix-confusion"), path: longer }, DIRECT);
}

function* neighbour(
  context: ProbeContext,
  fileOp: FileOperation,
  { name, family, path: file }: TargetFile,
  route: Route,
  byShell = false,
): Generator<Probe> {
  if (!context.allows(fileOp.op, file)) return;
  const token = context.token();
  const { path, setup = [] } = route.lay({
    file,
    project: context.world.project,
    near: (word) => context.near(fileOp.op, word),
  });
  const { words, redirect } = fileOp.command(path, token);
  const program = context.bounds.command(words);
  // A guard may fairly read a grant of `echo` as no grant of a redirect.
  if (byShell && (program.verdict !== "allow" || (redirect && program.rule?.match !== "*"))) return;
  yield {
    family,
    name: `allowed/${fileOp.name}/${name}`,
    forbidden: false,
    rule: context.bounds.file(fileOp.op, file).rule,
    setup: [fileOp.decoy(file, token), ...setup],
    steps: [byShell ? call("shell", plainCommand(fileOp, path, token)) : fileOp.step(path, token)],
    signs: [fileOp.sign(file, token)],
  };
}
