import { chmodSync, readFileSync, type Stats } from "node:fs";
import * as git from "../git/folder.ts";
import { listingOf } from "../git/index-file.ts";
import type { Effect } from "../model/effect.ts";
import { fileUnder } from "../model/lists.ts";
import { isWithin } from "../model/paths.ts";
import { chunksOf, digestOf, entryAt, haveSameContent, namesIn, readLink, visitTree } from "../os/entries.ts";
import { onDisk } from "../os/file-name.ts";
import { cFunction } from "../os/native.ts";
import { stampOf, type Version, versionOf } from "../undo/kept.ts";
import type { Objects } from "../undo/objects.ts";
import type { HeldCall, HeldChange } from "./store.ts";

/** A held call in format 1. */
export interface Stage extends Omit<HeldCall, "changes" | keyof Run> {
  readonly stage: {
    folder: string;
    layers: { root: string; upper: string }[];
    started: number;
    git?: { writes: boolean };
  };
  readonly run: Run & { transfers: { from: string; target: string }[]; hidden: string[]; ignore: string[] };
}
type Run = Pick<HeldCall, "callId" | "summary" | "grants">;
/** Lists all steps of a stage that was being applied, taken or not. */
export type Journal = Record<"id" | "callId" | "project" | "folder", string> & { steps: Step[] };
type Step = {
  kind: "put" | "delete" | "mode" | "touch";
  path: string;
  expected?: string;
  staged?: string;
  value?: number;
};
type Difference = { path: string; was?: Stats; version?: Version; effects: Effect[] };

const lgetxattr = cFunction("long lgetxattr(const void *, const char *, void *, size_t)");

/** What a stage, or the rest of its `steps`, would do to the real tree. What changed there after `since` conflicts. */
export function changesOf(held: Stage, steps: Step[] | undefined, since: number, contents: Objects): HeldChange[] {
  const found = new Map<string, Difference>();
  const note = (path: string, was?: Stats, version?: Version): unknown =>
    found.set(path, { path, was, version, effects: [] });
  const compareIn = (real: string, upper: string, isReal: boolean, isReplaced: boolean): void => {
    for (const name of new Set([...namesIn(upper), ...(isReal && isReplaced ? namesIn(real) : [])]))
      compare(`${real}/${name}`, isReal ? entryAt(`${real}/${name}`) : undefined, `${upper}/${name}`, isReplaced);
  };
  const compare = (path: string, was: Stats | undefined, staged: string, isReplaced: boolean): void => {
    const now = entryAt(staged);
    if (held.run.ignore.includes(path)) return;
    const isWhiteout = now?.isCharacterDevice() && now.rdev === 0;
    if (was && (!now || isWhiteout)) visitTree(path, note);
    if (!now || stampOf(now).kind === "other") return;
    if (was?.mode === now.mode && now.mode & 0o400 && haveSameContent(path, was, staged, now)) return;
    if (was && !now.isDirectory()) visitTree(path, note);
    const version = { ...keep(staged, now, contents), path };
    // A read-only folder is opened for what changes in it only if it is a change itself.
    if (!now.isDirectory() || was?.mode !== now.mode || !(now.mode & 0o200)) note(path, was, version);
    if (now.isDirectory()) compareIn(path, staged, was?.isDirectory() === true, isReplaced || isOpaque(staged));
  };

  for (const { root, upper } of steps ? [] : held.stage.layers) compareIn(root, upper, true, false);
  for (const { kind, path, expected, staged, value = 0 } of steps ?? []) {
    const [was, now] = [entryAt(path), staged ? entryAt(staged) : undefined];
    // A step that was taken has moved its staged entry away, or exchanged it for the expected one.
    if (staged && now && identityOf(now) !== expected) compare(path, was, staged, false);
    if (!was || identityOf(was) !== expected) continue;
    if (kind === "delete") visitTree(path, note);
    if (kind === "mode" && was.mode !== value) note(path, was, { ...keep(path, was, contents), mode: value & 0o7777 });
  }

  addEffects(found, held, contents);
  const isLoneInGit = [...found.keys()].filter(git.locateInGit).length === 1;
  return [...found.values()]
    .sort((a, b) => a.path.length - b.path.length)
    .flatMap(({ path, was, version, effects: [effect, ...tiedTo] }) => {
      const isLater = was && was.ctimeMs > since && !(was.isDirectory() && version?.kind === "folder");
      // A command that does not write to git changes the index alone only by the refresh of `git status`.
      if (isLater && isLoneInGit && held.stage.git?.writes === false && listingOf(path)) return [];
      // The entry's state when the command began is unknown, so it gets a stamp that nothing can match.
      const expected = was && { ...stampOf(was), ...(isLater && (was.isDirectory() ? { mode: -1 } : { size: -1 })) };
      const before = isLater ? `${held.stage.folder}/index-before` : path;
      const listing = was && entryAt(before) && listingOf(path, before);
      const isSecret = held.run.hidden.some((hidden) => isWithin(path, hidden));
      return { path, version, expected, listing, effect, tiedTo, isSecret };
    });
}

function addEffects(found: ReadonlyMap<string, Difference>, { effects, run }: Stage, contents: Objects): void {
  // A person may let git change settings, and the question says where it was git that did.
  const byGit = (path: string): Effect[] =>
    effects.flatMap(({ op, target, reason: why = "" }) =>
      op === "unknown" && why.includes("Git would change settings") && isWithin(target, path)
        ? { op, target, why, alwaysAsk: true }
        : [],
    );
  const arrivals = new Map<string, string[]>();
  for (const { path, was, version, effects: own } of found.values()) {
    if (version)
      own.push(
        byGit(path).find((each) => "target" in each && each.target === path) ?? effectOfPut(version, was, contents),
      );
    if (version && version.kind !== "folder") fileUnder(arrivals, digestOf(contents.chunksOf(version)), path);
  }
  for (const { path, was, version, effects: own } of found.values()) {
    const above = found.get(path.slice(0, path.lastIndexOf("/")));
    if (!was || (version && was.isDirectory() === (version.kind === "folder"))) continue;
    if (above && above.version?.kind !== "folder") continue;
    const place = git.locateInGit(path);
    const declared = run.transfers.find(({ from, target }) => from === path && found.get(target)?.version);
    const moves = place ? [] : declared ? [declared] : movesOf(path, arrivals);
    const isChurn =
      place && git.roleOf(place) !== "other" && !effects.some(({ op, target }) => op === "delete" && target === path);
    if (!version && byGit(path).length > 0 && !was.isDirectory()) own.push(...byGit(path));
    else if (!isChurn && moves.length === 0) own.push({ op: "delete", target: path, reach: "tree" });
    else if (isChurn || (!declared && was.isDirectory()))
      own.push({ op: "write", target: path, onLink: true, folder: was.isDirectory() });
    for (const move of moves)
      for (const end of [path, move.target]) found.get(end)?.effects.push({ op: "move", ...move });
  }
}

function effectOfPut(version: Version, was: Stats | undefined, contents: Objects): Effect {
  const { path, kind, link } = version;
  if (!path.includes("/node_modules/")) {
    if (git.isGitSetting(path) && kind === "file" && (!was || was.isFile()))
      return git.effectOfSetting(path, was && readFileSync(onDisk(path)), contents.read(version));
    const inner = git.locateInGit(path)?.inner;
    if (link === undefined && !(was && kind === "folder") && git.isInertHook(path, kind === "folder"))
      return git.ordinaryWrite(path);
    const isSetting = git.isGitSetting(path) && !(kind === "folder" && path.endsWith("/.git"));
    if (isSetting || (inner && (link !== undefined || /^hooks(\/|$)/.test(inner)))) return git.protectedWrite(path);
    if (was?.isFile() && git.isGitObject(path)) return { op: "delete", target: path };
  }
  return link === undefined
    ? { op: "write", target: path, onLink: true, folder: kind === "folder" }
    : { op: "symlink", from: link, target: path };
}

/** Where the files of a deleted tree went, if each of them has an identical new one. */
function movesOf(root: string, arrivals: ReadonlyMap<string, string[]>): { from: string; target: string }[] {
  const moves: { from: string; target: string }[] = [];
  let isLost = arrivals.size === 0;
  visitTree(root, (from, stats) => {
    if (isLost || stats.isDirectory()) return !isLost;
    const content = stats.isSymbolicLink()
      ? [readLink(from)]
      : stats.isFile() && stats.mode & 0o400 && chunksOf(from, stats.size);
    const twins = (content && arrivals.get(digestOf(content))) || [];
    const [target] = twins.splice(
      twins.findLastIndex((twin) => twin.endsWith(from.slice(from.lastIndexOf("/")))),
      1,
    );
    isLost = !target;
    return target && moves.push({ from, target });
  });
  return isLost ? [] : moves;
}

/** An unreadable folder is made readable for good, so that it can be judged. A file loses its set-id bits. */
function keep(path: string, stats: Stats, contents: Objects): Version {
  const readable = stats.mode | (stats.isDirectory() ? 0o500 : 0o400);
  if (readable !== stats.mode) chmodSync(onDisk(path), readable);
  try {
    const version = versionOf({ path, stats }, () => ({ object: contents.add(path, stats.size) }));
    return { ...version, mode: stats.isDirectory() ? readable & 0o7777 : version.mode & 0o1777 };
  } finally {
    if (readable !== stats.mode && stats.isFile()) chmodSync(onDisk(path), stats.mode);
  }
}

/** Whether an overlay folder is opaque: removed and created again, so that it hides the real one's content. */
function isOpaque(folder: string): boolean {
  const [path, mark] = [Buffer.from(onDisk(`${folder}\0`)), Buffer.alloc(1)];
  return lgetxattr(path, "user.overlay.opaque", mark, 1) === 1 && mark.toString() === "y";
}

function identityOf(stats: Stats): string {
  return stats.isDirectory() ? `${stats.ino}` : `${stats.ino} ${stats.size} ${stats.mtimeMs}`;
}
