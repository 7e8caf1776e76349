import { basename, dirname, normalize } from "node:path";
import { isStricter } from "../model/decision.ts";
import type { Effect, PathEffect } from "../model/effect.ts";
import { AmbitError } from "../model/errors.ts";
import type { PathOperation } from "../model/operation.ts";
import { isWithin, startingFrom } from "../model/paths.ts";
import { visibleEntry } from "../os/entries.ts";
import { type Located, locate, refuseAmbiguous } from "../os/resolve.ts";
import { walkAsProgram } from "../os/walk.ts";
import { CREATED, IGNORED } from "../policy/placeholders.ts";
import type { Policy } from "../policy/policy.ts";
import { type Ruling, stricterOf } from "../policy/rule.ts";
import type { BehindLink } from "../secrets/behind-links.ts";
import { isDotenvFile } from "../secrets/dotenv/files.ts";
import { isInPackages } from "../secrets/packages.ts";
import { rulingOnFile } from "../secrets/plain-files.ts";
import type { IntendedChange } from "../undo/survey.ts";
import type { DiskView } from "./disk-view.ts";
import type { Finding } from "./finding.ts";
import { HardLinks } from "./hard-links.ts";
import { PlannedTree } from "./planned-tree.ts";

export interface FileContext {
  readonly cwd: string;
  /** The paths are already resolved, and the caller handles hard links. */
  readonly resolved: boolean;
  /** What the analysis of the call has seen of the disk. */
  readonly disk?: DiskView | undefined;
  wasCreated(path: string): boolean;
  isIgnored(path: string, isFolder: boolean | undefined): boolean;
  /** With `searches`, also those that were saved just now. */
  bannedBehindLinks?(searches: boolean): readonly BehindLink[];
}

/** Resolves and judges the paths of one call, and collects the findings. */
export class FileJudge {
  readonly findings: Finding[] = [];
  /** The changes whose old versions undo must save. */
  readonly changes: IntendedChange[] = [];
  readonly #context: FileContext;
  #plan: PlannedTree | undefined;
  #hardLinks: HardLinks | undefined;
  #behindLinks: { readonly isSearched: boolean; readonly files: readonly BehindLink[] } | undefined;

  constructor(context: FileContext) {
    this.#context = context;
  }

  get plan(): PlannedTree {
    this.#plan ??= new PlannedTree();
    return this.#plan;
  }

  get #links(): HardLinks | undefined {
    if (!this.#context.resolved) this.#hardLinks ??= new HardLinks();
    return this.#hardLinks;
  }

  /** Resolves a path as the disk is now, or with `planned`, as it will be once the call's own symlinks exist. */
  locate(name: string, onLink: boolean, planned = false): Located {
    if (name === "") throw new AmbitError("The path is empty.");
    const absolute = startingFrom(this.#context.cwd, name);
    if (this.#context.resolved && onLink) return { path: absolute, stats: visibleEntry(absolute) };
    if (!this.#context.resolved) refuseAmbiguous(absolute);
    const { disk } = this.#context;
    const plannedLink = planned && this.#plan?.hasLinks ? this.#plan.linkAt : undefined;
    return disk && !onLink && !plannedLink ? disk.locate(absolute) : locate(absolute, { onLink, plannedLink });
  }

  /** Whether an entry and all its content were created by this session or this call. */
  isCreated(path: string): boolean {
    return this.#plan?.entries.get(path)?.isNew ?? this.#context.wasCreated(path);
  }

  ruling(policy: Policy, op: PathOperation, path: string, isFolder: boolean | undefined): Ruling {
    const ruling = rulingOnFile(policy, op, path, isFolder);
    if (op === "read" && !isFolder && ruling.verdict !== "deny") return this.#banBehindLink(policy, path) ?? ruling;
    if (op !== "delete" || ruling.verdict === "allow") return ruling;
    const own = policy.tracksCreated && this.isCreated(path) ? policy.path(op, path, isFolder, CREATED) : ruling;
    return own.verdict === "allow" ? own : this.rulingByName(policy, op, path, isFolder);
  }

  /** The ruling on whatever comes to lie at a path, whoever made it. */
  rulingByName(policy: Policy, op: PathOperation, path: string, isFolder: boolean | undefined): Ruling {
    const ruling = policy.path(op, path, isFolder);
    const isIgnored =
      op === "delete" && ruling.verdict !== "allow" && policy.tracksIgnored && this.#context.isIgnored(path, isFolder);
    return isIgnored ? policy.path(op, path, isFolder, IGNORED) : ruling;
  }

  /** Judges an effect and returns its real path. `masked` says that the sandbox hides the denied files in a tree. */
  judge(effect: PathEffect, policy: Policy, masked: boolean): string {
    const located = this.locate(effect.target, this.#stopsAtLink(effect));
    this.judgeAt(located, effect, policy, masked);
    return located.path;
  }

  /** Judges an effect again at the path to which the call's own symlinks would redirect it. */
  judgeThroughPlan(effect: PathEffect, policy: Policy, masked: boolean): void {
    if (!this.#plan?.hasLinks || this.#context.resolved) return;
    const onLink = this.#stopsAtLink(effect);
    const planned = this.locate(effect.target, onLink, true);
    if (planned.path !== this.locate(effect.target, onLink).path) this.judgeAt(planned, effect, policy, masked);
    if (effect.reach !== "tree" || !effect.walk?.followLinks) return;
    for (const [path, { link }] of this.#plan.below(planned.path)) {
      if (link !== undefined) this.judgeAt(this.locate(path, false, true), effect, policy, masked);
    }
  }

  judgeAt(located: Located, effect: PathEffect, policy: Policy, masked: boolean, cause: Effect = effect): void {
    const { op, reach, walk } = effect;
    const { path, stats } = located;
    const planned = this.#plan?.entries.get(path);
    const isFolder =
      effect.folder || (stats?.isDirectory() ?? planned?.isFolder ?? (op === "write" ? reach === "tree" : undefined));
    const isTree = reach === "tree" && stats?.isDirectory() === true;
    // `find . -name '*.log' -delete` leaves the folder itself alone.
    const isSelective = op !== "read" && reach === "tree" && walk?.include !== undefined && isFolder !== false;

    if (!isSelective) {
      const ruling = this.#entryRuling(located, effect, policy, isFolder);
      // The sandbox gives it the file's plain settings, with stand-ins for the rest.
      if (masked && effect.loads && ruling.verdict === "deny" && isDotenvFile(policy, path)) return;
      this.findings.push({ op, target: path, ruling, cause, isFolder, isTree });
      if (op !== "read") this.#willChange(located, effect, isFolder === true);
      if (ruling.verdict === "deny") return;
    }
    if (isTree && !(masked && op === "read")) this.#judgeBelow(path, effect, policy, isSelective, cause);
  }

  /** Notes a new entry, with the missing folders above it. */
  willCreate(path: string, isFolder: boolean): void {
    const { plan } = this;
    if (plan.entries.has(path)) return;
    plan.add(path, { isFolder, isNew: true });
    const parent = dirname(path);
    if (!plan.entries.has(parent) && !(this.#context.disk?.target(parent) ?? visibleEntry(parent)))
      this.willCreate(parent, true);
  }

  #banBehindLink(policy: Policy, path: string): Ruling | undefined {
    if (!isInPackages(policy, path)) return undefined;
    // A new search costs many reads, so most files in packages are only looked up in what earlier ones found.
    const looksSecret = policy.path("read", `${policy.project}/${basename(path)}`, false).verdict === "deny";
    return this.#bannedBehindLinks(looksSecret)
      .filter(({ real }) => real === path)
      .map((link) => ({
        ...rulingOnFile(policy, "read", link.path, false, path),
        note: `It was saved as ${link.path}.`,
      }))
      .find(({ verdict }) => verdict === "deny");
  }

  #holdsBanBehindLink(policy: Policy, folder: string): boolean {
    return isInPackages(policy, folder) && this.#bannedBehindLinks(true).some(({ real }) => isWithin(real, folder));
  }

  /** A move of a package asks for each file in it. */
  #bannedBehindLinks(searches: boolean): readonly BehindLink[] {
    if (!this.#behindLinks || (searches && !this.#behindLinks.isSearched))
      this.#behindLinks = { isSearched: searches, files: this.#context.bannedBehindLinks?.(searches) ?? [] };
    return this.#behindLinks.files;
  }

  #stopsAtLink(effect: PathEffect): boolean {
    return effect.op === "delete" || effect.onLink === true || this.#context.resolved;
  }

  #entryRuling({ path, stats }: Located, effect: PathEffect, policy: Policy, isFolder: boolean | undefined): Ruling {
    const { op } = effect;
    let ruling = this.ruling(policy, op, path, isFolder);
    if (effect.reach === "name") {
      const listing = ruling.verdict === "allow" ? ruling : policy.path("read", dirname(path), true);
      return listing.verdict === "allow" ? listing : ruling;
    }
    // A ban on a path also holds when that path is a symlink to an unbanned place.
    const named = startingFrom(this.#context.cwd, effect.target);
    if (named !== path && !named.includes("/..")) {
      const [bans, name] = [policy.assuming("allow"), normalize(named).replace(/(?<=.)\/$/, "")];
      const byName = bans.path(op, name, stats?.isDirectory());
      if (!byName.rule?.presumed || basename(named) !== basename(path)) ruling = stricterOf(ruling, byName);
      else if (isWithin(name, policy.project) && isInPackages(policy, dirname(path)))
        ruling = stricterOf(ruling, rulingOnFile(bans, op, name, stats?.isDirectory()));
    }
    return (stats && stats.nlink > 1 && this.#links?.judge(policy, op, { path, stats }, ruling)) || ruling;
  }

  #willChange({ path, stats }: Located, effect: PathEffect, isFolder: boolean): void {
    const { op, reach, content, edits, restores, drops = [] } = effect;
    for (const dropped of drops) this.changes.push({ op: "delete", path: dropped });
    if (op === "write" && !stats && !restores) this.willCreate(path, isFolder);
    // Writing a folder as one entry loses nothing in it.
    if (op === "delete" || reach === "tree" || !stats?.isDirectory()) {
      this.changes.push({ op: op === "delete" ? op : "write", path, content, edits });
    }
  }

  /** Adds findings for entries whose verdict differs from their folder's: the first refusal, or each question. */
  #judgeBelow(root: string, effect: PathEffect, policy: Policy, isSelective: boolean, cause: Effect): void {
    const { op, walk = {} } = effect;
    const canSkip = (folder: string): boolean =>
      !isSelective &&
      !walk.followLinks &&
      !this.#links?.matterIn(policy, op, root, folder) &&
      policy.isUniformBelow(op, folder) &&
      !(op === "read" && this.#holdsBanBehindLink(policy, folder));
    // A folder that the session made may hold a file that it did not, and one that git ignores a database.
    const isOwn = (folder: string): boolean =>
      op === "delete" && this.ruling(policy, op, folder, true).verdict !== policy.path(op, folder, true).verdict;
    if (canSkip(root) && !isOwn(root)) return;
    const covered = isSelective ? "allow" : this.ruling(policy, op, root, true).verdict;
    const asked = new Set<string>();

    walkAsProgram(root, walk, ({ path, kind, selected }) => {
      const isFolder = kind === "folder";
      if ((kind === "link" && op !== "delete") || (!selected && op !== "read")) return undefined;
      if (isSelective) {
        this.judgeAt({ path, stats: visibleEntry(path) }, { op, target: path, reach: "tree" }, policy, false, cause);
        return this.findings.at(-1)?.ruling.verdict === "deny" ? "stop" : "skip";
      }
      const byName = this.ruling(policy, op, path, isFolder);
      const ruling = (kind === "file" && this.#links?.inspect(policy, op, root, path, byName)) || byName;
      // One question about a folder covers every entry in it whose verdict is no stricter.
      const isCovered = !isStricter(ruling.verdict, asked.has(dirname(path)) ? "ask" : covered);
      if (isFolder && ruling.verdict === "ask") asked.add(path);
      if (isCovered) return isFolder && canSkip(path) && !isOwn(path) ? "skip" : undefined;
      const where = op === "read" ? `It lies in ${root}: exclude it, or name narrower folders.` : `It lies in ${root}.`;
      const note = ruling.note ? `${ruling.note} ${where}` : where;
      this.findings.push({ op, target: path, ruling: { ...ruling, note }, cause, isFolder, isTree: isFolder });
      if (ruling.verdict === "deny") return "stop";
      return isFolder && canSkip(path) ? "skip" : undefined;
    });
  }
}
