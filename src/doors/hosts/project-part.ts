// Which of a call's effects fall in one project. Paths are absolute, as analysis and the tool readers give them.
import { dirname } from "node:path";
import {
  type Effect,
  isTransfer,
  type PathEffect,
  type SpawnEffect,
  type TransferEffect,
  type Walk,
} from "../../core/model/effect.ts";
import { unlessThrown } from "../../core/model/errors.ts";
import { isWithin, isWithinAny, startingFrom } from "../../core/model/paths.ts";
import { locate } from "../../core/os/resolve.ts";
import { walkAsProgram } from "../../core/os/walk.ts";

/** A project, without the projects inside it, which have their own policies. */
export class ProjectPart {
  readonly project: string;
  readonly #inner: readonly string[];

  constructor(project: string, all: readonly string[]) {
    this.project = project;
    this.#inner = all.filter((other) => other !== project && isWithin(other, project));
  }

  holds(path: string, onLink = false): boolean {
    const real = unlessThrown(() => locate(path, { onLink }).path) ?? path;
    return isWithin(real, this.project) && !isWithinAny(real, this.#inner);
  }

  /** Whether code that cannot be read runs in the project, or is handed a path in it. */
  runsCode(effects: readonly Effect[]): boolean {
    const isHandedPath = ({ argv, cwd = "/" }: SpawnEffect): boolean =>
      argv.flatMap(pathsIn).some((path) => this.holds(startingFrom(cwd, path)));
    const programs = effects.filter((effect) => effect.op === "spawn");
    return effects.some(
      ({ op, by }) => op === "unknown" && (by ? this.#runs(by) || isHandedPath(by) : programs.some(this.#runs, this)),
    );
  }

  effectsIn(effects: readonly Effect[]): Effect[] {
    return effects.flatMap((effect): Effect | Effect[] => {
      if (isTransfer(effect)) return this.#ofTransfer(effect);
      if (effect.op === "spawn") return this.#runs(effect) ? effect : [];
      if (effect.op === "network") return effect.by && this.#runs(effect.by) ? effect : [];
      return effect.op === "tool" || effect.op === "unknown" ? [] : this.#ofPath(effect);
    });
  }

  #runs({ cwd, builtin }: SpawnEffect): boolean {
    return !builtin && cwd !== undefined && this.holds(cwd);
  }

  #ofTransfer(transfer: TransferEffect): Effect[] {
    const { op, target, walk, source, by } = transfer;
    const from = startingFrom(dirname(target), transfer.from);
    const onLink = op !== "copy";
    if (this.holds(from, onLink) && this.holds(target, onLink)) return [transfer];
    const ends: PathEffect[] = [
      op === "symlink" ? { op: "read", target: from } : { op: "read", target: from, reach: "tree", walk, onLink },
      { op: "write", target, reach: "tree", onLink },
    ];
    if (op === "move" || op === "link")
      ends.push({ op: op === "move" ? "delete" : "write", target: from, reach: "tree" });
    return ends.flatMap((end) => this.#ofPath({ ...end, source, by }));
  }

  /** An effect on a tree above the project is cut down to the project, if its walk gets there. */
  #ofPath(effect: PathEffect): PathEffect[] {
    const { op, target, reach, walk = {} } = effect;
    const onLink = op === "delete" || effect.onLink;
    // A ban on a name also holds for a link that leads out of the project.
    if (this.holds(target, true) || this.holds(target, onLink)) return [effect];
    const root = reach === "tree" && unlessThrown(() => locate(target, { onLink }).path);
    if (!root || !isWithin(this.project, root) || root === this.project) return [];
    let [isReached, isSelected] = [false, false];
    walkAsProgram(root, walk, ({ path, selected }) => {
      if (!isWithin(this.project, path)) return "skip";
      isSelected ||= selected && op !== "read";
      isReached = path === this.project;
      return isReached ? "stop" : undefined;
    });
    const depth = this.project.slice(root.length).split("/").length - 1;
    const below = { ...fromBelow(walk, depth), ...(isSelected && { include: undefined }) };
    return isReached ? [{ ...effect, target: this.project, walk: below }] : [];
  }
}

/** A walk as it goes on `depth` folders further down. A glob with a slash starts at the old root, so it is widened. */
function fromBelow({ include, exclude, excludeFolders, maxDepth, ...walk }: Walk, depth: number): Walk {
  const isName = (glob: string): boolean => !glob.includes("/");
  return {
    ...walk,
    include: include?.map((glob) => glob.replace(/^.*\//s, "") || "*"),
    exclude: exclude?.filter(isName),
    excludeFolders: excludeFolders?.filter(isName),
    maxDepth: maxDepth && maxDepth - depth,
  };
}

/** The word itself, the value of an option, and what has a slash in a line of code. */
function pathsIn(word = ""): string[] {
  const inCode = word.split(/[\s"'`(),;=]+/).filter((part) => part.includes("/"));
  return [word.replace(/^-[\w-]+=/, ""), ...inCode].filter((path) => path !== "" && !path.startsWith("-"));
}
