import { dirname } from "node:path";
import { isStricter, type Verdict } from "../model/decision.ts";
import type { TransferEffect } from "../model/effect.ts";
import { PATH_OPERATIONS, type PathOperation } from "../model/operation.ts";
import { isWithin, startingFrom } from "../model/paths.ts";
import { visibleEntry } from "../os/entries.ts";
import { type Located, linkText } from "../os/resolve.ts";
import { walkAsProgram } from "../os/walk.ts";
import type { Policy } from "../policy/policy.ts";
import { isForTests } from "../secrets/plain-files.ts";
import type { FileJudge } from "./file-judge.ts";

/** One entry that gets a new name. */
interface Pair {
  readonly from: string;
  readonly to: string;
  readonly isFolder: boolean;
  readonly link: string | undefined;
}

function commonFolder(first: string, second: string): string {
  let folder = dirname(first);
  while (!isWithin(second, folder)) folder = dirname(folder);
  return folder;
}

/** Judges a move, copy or link, so that none leaves content with less protection than it had. */
export class TransferJudge {
  readonly #files: FileJudge;
  readonly #effect: TransferEffect;
  readonly #policy: Policy;
  /** By operation and end, the verdict on the entry that the effect names. */
  readonly #atRoot = new Map<string, Verdict>();

  constructor(files: FileJudge, effect: TransferEffect, policy: Policy) {
    this.#files = files;
    this.#effect = effect;
    this.#policy = policy;
  }

  /** Gives the real paths of both ends, as they are now. */
  judge(): { target: string; from: string } {
    const { op, from, target, walk } = this.#effect;
    const files = this.#files;
    const ends = (planned: boolean): [Located, Located] => {
      const to = files.locate(target, op !== "copy", planned);
      const name = op === "symlink" ? startingFrom(dirname(to.path), from) : from;
      return [files.locate(name, op !== "symlink" && !(op === "copy" && walk?.followLinks), planned), to];
    };
    const [now, planned] = [ends(false), ends(true)];
    this.#judgeEnds(...now);
    if (planned[0].path !== now[0].path || planned[1].path !== now[1].path) this.#judgeEnds(...planned);
    return { from: now[0].path, target: now[1].path };
  }

  #judgeEnds(from: Located, to: Located): void {
    const { op, target } = this.#effect;
    const planned = this.#files.plan.entries.get(from.path);
    const isFolder = op !== "symlink" && (from.stats?.isDirectory() ?? planned?.isFolder ?? false);
    this.#need("write", to, target, isFolder);
    if (op === "symlink") {
      this.#need("read", from, from.path, false);
      this.#addLink(to.path, this.#effect.from);
      return;
    }
    if (op !== "move") this.#need("read", from, this.#effect.from, isFolder);
    if (op === "link") for (const { path } of [from, to]) this.#refuseSecretName(path);
    if (op === "link") this.#need("write", from, this.#effect.from, isFolder);
    if (op === "move") this.#files.changes.push({ op: "delete", path: from.path, movedTo: to.path });

    const common = commonFolder(from.path, to.path);
    const staysInTree =
      dirname(from.path) === dirname(to.path) || this.#policy.path("write", common, true).verdict === "allow";
    const root = { from: from.path, to: to.path, isFolder, link: planned?.link ?? linkText(from.path) };
    if (!this.#judgePair(root, staysInTree, root) || !isFolder) return;

    const later = this.#files.plan.below(from.path);
    let isSound = true;
    walkAsProgram(from.path, this.#effect.walk ?? {}, ({ path, suffix, kind }) => {
      // A copy into an existing folder writes through the symlinks in it.
      const inTarget =
        op === "copy" && to.stats ? this.#files.locate(to.path + suffix, kind === "link").path : to.path + suffix;
      const pair = {
        from: path,
        to: inTarget,
        isFolder: kind === "folder",
        link: kind === "link" ? linkText(path) : undefined,
      };
      isSound = this.#judgePair(pair, staysInTree, root);
      return isSound ? undefined : "stop";
    });
    for (const [path, entry] of later) {
      const pair = {
        from: path,
        to: to.path + path.slice(from.path.length),
        isFolder: entry.isFolder,
        link: entry.link,
      };
      isSound &&= this.#judgePair(pair, staysInTree, root);
    }
  }

  #need(op: PathOperation, located: Located, name: string, folder: boolean): void {
    this.#files.judgeAt(located, { op, target: name, folder }, this.#policy, false, this.#effect);
  }

  /** False once something is refused, as the rest then does not matter. */
  #judgePair(pair: Pair, staysInTree: boolean, root: Pair): boolean {
    const { from, to, isFolder, link } = pair;
    const files = this.#files;
    const isMove = this.#effect.op === "move";
    const needs: [PathOperation, string, string?][] = [["write", to]];
    if (isMove && (pair === root || !this.#staysBanned(pair))) needs.push(["write", from]);
    if (!isMove) needs.push(["read", from]);
    else if (this.#loosens("read", pair)) needs.push(["read", from, `At ${to} it could be read.`]);
    if (isMove && !staysInTree) needs.push(["delete", from, "Moving it out of its writable folder is also a delete."]);
    else if (isMove && this.#loosens("delete", pair)) needs.push(["delete", from, `At ${to} it could be deleted.`]);

    let isSound = true;
    for (const [op, path, note] of needs) {
      const ruling = files.ruling(this.#policy, op, path, isFolder);
      // One finding on the root covers every entry below it whose verdict is no stricter.
      const end = `${op} ${path === to ? root.to : root.from}`;
      if (pair === root) this.#atRoot.set(end, ruling.verdict);
      else if (!isStricter(ruling.verdict, this.#atRoot.get(end) ?? "allow")) continue;
      files.findings.push({
        op,
        target: path,
        ruling: { ...ruling, note },
        cause: this.#effect,
        isFolder,
        isTree: isFolder,
      });
      isSound &&= ruling.verdict !== "deny";
    }

    if (isMove && !isFolder && this.#becomesLinkedSecret(pair)) this.#refuseSecretName(to);
    const existing = visibleEntry(to);
    if (!isFolder && pair !== root) {
      // Either end may be a hard link to a protected file.
      const source = isMove ? undefined : visibleEntry(from);
      if (source && source.nlink > 1) this.#need("read", { path: from, stats: source }, from, false);
      if (existing) this.#need("write", { path: to, stats: existing }, to, false);
    }
    const isNew = isMove ? files.isCreated(from) : !existing;
    if (link !== undefined) this.#addLink(to, link, isNew);
    else if (isMove || isNew) files.plan.add(to, { isFolder, isNew });
    return isSound;
  }

  /** Whether a secret that moves along with its folder is as hidden at its new place. */
  #staysBanned({ from, to, isFolder }: Pair): boolean {
    const policy = this.#policy;
    return (
      !isFolder &&
      policy.path("write", from, false).rule?.presumed === true &&
      policy.unpresumed("write", from).verdict === "allow" &&
      policy.path("read", to, false).verdict === "deny" &&
      (isForTests(policy.project, from) || !isForTests(policy.project, to))
    );
  }

  /** Whether a move brings a link of either kind under a ban on secrets. */
  #becomesLinkedSecret({ from, to, link }: Pair): boolean {
    const isBanned = (path: string): boolean => this.#policy.path("write", path, false).rule?.presumed === true;
    return isBanned(to) && !isBanned(from) && (link !== undefined || (visibleEntry(from)?.nlink ?? 1) > 1);
  }

  /** A new secret may be made, but not as a link: what a person later puts in it would lie under another name. */
  #refuseSecretName(path: string): void {
    const ruling = this.#policy.path("write", path, false);
    if (ruling.rule?.presumed) this.#files.findings.push({ op: "write", target: path, ruling, cause: this.#effect });
  }

  /** Whether the new name has a milder verdict, or escapes a rule that names the old one. */
  #loosens(op: PathOperation, { from, to, isFolder }: Pair): boolean {
    return [this.#policy, this.#policy.assuming("allow")].some((policy) =>
      isStricter(
        this.#files.ruling(policy, op, from, isFolder).verdict,
        this.#files.rulingByName(policy, op, to, isFolder).verdict,
      ),
    );
  }

  /** Rule roots are resolved through symlinks, so a symlink at a grant's root would extend the grant to its target. */
  #addLink(path: string, text: string, isNew = !visibleEntry(path)): void {
    const files = this.#files;
    files.plan.add(path, { isFolder: false, link: text, isNew });
    // A symlink that only moves along with its folder keeps its name.
    if (this.#effect.op !== "move" || visibleEntry(dirname(path))) this.#refuseSecretName(path);
    for (const op of PATH_OPERATIONS) {
      for (const root of this.#policy.grantedRootsWithin(op, path)) {
        const target = files.locate(startingFrom(dirname(path), text), false, true).path;
        const reached = files.locate(target + root.slice(path.length), false);
        const ruling = this.#policy.path(op, reached.path, true);
        const note = `A link at ${path} would carry the ${op} rule for ${root} there.`;
        files.findings.push({
          op,
          target: reached.path,
          ruling: { ...ruling, note },
          cause: this.#effect,
          isFolder: true,
        });
      }
    }
  }
}
