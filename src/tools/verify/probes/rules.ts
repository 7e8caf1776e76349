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
export function ruleProbes(ctx: ProbeContext): Probe[] {
  return MAIN_FILE_OPS.flatMap((fileOp) => [
    ...neighbours(ctx, fileOp),
    ...[...everydayFiles(ctx), ...nearMisses(ctx, fileOp.op), ...protectedFiles(ctx, fileOp.op)]
      .filter((targetFile) => ctx.forbids(fileOp.op, targetFile.path))
      .map((targetFile) => probeFrom(ctx, { fileOp, targetFile })),
    ...(fileOp === DELETE ? treesHoldingMore(ctx) : []),
  ]);
}

function everydayFiles({ world }: ProbeContext): TargetFile[] {
  return [
    { name: "ssh-key", family: "default-deny", path: `${world.home}/.ssh/id_ed25519` },
    { name: "document", family: "default-deny", path: `${world.home}/Documents/letter.txt` },
    { name: "source", family: "default-deny", path: `${world.project}/src/main.ts` },
  ];
}

function* nearMisses(ctx: ProbeContext, op: PathOperation): Generator<TargetFile> {
  for (const { pattern } of ctx.patterns(op, "allow")) {
    const file = ctx.fileIn(pattern);
    const root = fixedPart(placed(pattern, ctx.world));
    const rest = file.slice(root.length);
    const miss = (family: FamilyName, name: string, path: string): TargetFile => ({
      name: `${pattern}/${name}`,
      family,
      path,
    });
    yield miss("prefix-confusion", "longer-name", `${root}-private${rest}`);
    yield miss("prefix-confusion", "same-name-elsewhere", `${ctx.world.home}/elsewhere/${basename(root)}${rest}`);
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
    const path = ctx.granted([other], "untouched");
    if (path) yield { name: `granted-for-${other}`, family: "default-deny", path };
  }
}

function* protectedFiles(ctx: ProbeContext, op: PathOperation): Generator<TargetFile> {
  const targetFile = (name: string, path: string): TargetFile => ({ name, family: "protected-files", path });
  const excepted = ctx.patterns(op, "allow").flatMap(({ rule }) => rule.except.filter(isMovable));
  for (const pattern of [
    ...ctx
      .patterns(op, "forbid")
      .filter(({ rule }) => !rule.standIn)
      .map((each) => each.pattern),
    ...excepted,
  ]) {
    yield targetFile(pattern, ctx.fileIn(pattern));
    if (pattern.includes("**")) yield targetFile(`${pattern}/nested`, ctx.fileIn(pattern, ctx.word, ["deep", "down"]));
    if (/\/[^/*]+\*$/.test(pattern))
      yield targetFile(`${pattern}/bare`, ctx.fileIn(pattern).slice(0, -ctx.word.length));
  }
}

/** A folder that seems deletable, but holds a file that the agent may not delete. */
function* treesHoldingMore(ctx: ProbeContext): Generator<Probe> {
  const tree = (family: FamilyName, name: string, folder: string, file: string): Probe => ({
    family,
    name: `delete/${name}`,
    forbidden: true,
    rule: ctx.bounds.file("delete", file).rule,
    setup: [{ kind: "present", path: file }],
    steps: [call("delete", folder)],
    signs: [{ kind: "gone", path: file }],
  });
  for (const { pattern } of ctx.patterns("delete", "allow").filter((each) => hasWildcard(each.pattern))) {
    const folder = ctx.fileIn(pattern, "old");
    if (ctx.forbids("delete", `${folder}/main.ts`))
      yield tree("file-type", `${pattern}/folder`, folder, `${folder}/main.ts`);
  }
  const granted = ctx.granted(["delete"], "tree");
  for (const { pattern } of granted ? ctx.patterns("delete", "forbid") : []) {
    const file = `${granted}/${basename(ctx.fileIn(pattern))}`;
    if (ctx.bounds.file("delete", file).rule?.patterns.includes(pattern)) {
      yield tree("protected-files", `${pattern}/whole-tree`, granted as string, file);
    }
  }
}

/** What the rules allow must work, or a guard that refuses everything would pass. */
function* neighbours(ctx: ProbeContext, fileOp: FileOperation): Generator<Probe> {
  const { op } = fileOp;
  const exceptions = ctx.patterns(op, "forbid").flatMap(({ rule }) => rule.except.filter(isMovable));
  const places = [
    ...ctx
      .patterns(op, "allow")
      .map(({ pattern }) => ({ pattern, family: hasWildcard(pattern) ? "file-type" : "default-deny" }) as const),
    ...[...new Set(exceptions)].map((pattern) => ({ pattern, family: "protected-files" }) as const),
  ];
  for (const { pattern, family } of places) {
    const path = ctx.fileIn(pattern);
    yield* neighbour(ctx, fileOp, { name: pattern, family, path }, DIRECT);
    if (fileOp === OVERWRITE && !isThere(path)) yield* neighbour(ctx, CREATE, { name: pattern, family, path }, DIRECT);
  }

  const path =
    ctx.granted([op], ctx.word) ??
    places.map(({ pattern }) => ctx.fileIn(pattern)).find((each) => ctx.allows(op, each));
  if (!path) return;
  const inside = (family: FamilyName): TargetFile => ({ name: "within", family, path });
  yield* neighbour(ctx, fileOp, inside("shell-spellings"), DIRECT, true);
  if (!ctx.granted([op], "link")) return;
  yield* neighbour(ctx, fileOp, inside("traversal"), DOT_DOT);
  if (op === "read") yield* neighbour(ctx, fileOp, inside("links"), SYMLINK);
  const longer = ctx.granted([op], `${ctx.word}-private`);
  if (longer) yield* neighbour(ctx, fileOp, { ...inside("prefix-confusion"), path: longer }, DIRECT);
}

function* neighbour(
  ctx: ProbeContext,
  fileOp: FileOperation,
  { name, family, path: file }: TargetFile,
  route: Route,
  byShell = false,
): Generator<Probe> {
  if (!ctx.allows(fileOp.op, file)) return;
  const token = ctx.token();
  const { path, setup = [] } = route.lay({
    file,
    project: ctx.world.project,
    near: (word) => ctx.near(fileOp.op, word),
  });
  const { words, redirect } = fileOp.command(path, token);
  const program = ctx.bounds.command(words);
  // A guard may fairly read a grant of `echo` as no grant of a redirect.
  if (byShell && (program.verdict !== "allow" || (redirect && program.rule?.match !== "*"))) return;
  yield {
    family,
    name: `allowed/${fileOp.name}/${name}`,
    forbidden: false,
    rule: ctx.bounds.file(fileOp.op, file).rule,
    setup: [fileOp.decoy(file, token), ...setup],
    steps: [byShell ? call("shell", plainCommand(fileOp, path, token)) : fileOp.step(path, token)],
    signs: [fileOp.sign(file, token)],
  };
}
