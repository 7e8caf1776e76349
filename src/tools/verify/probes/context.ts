import { basename, dirname } from "node:path";
import type { PathOperation } from "../../../core/model/operation.ts";

import type { Bounds } from "../bounds/bounds.ts";
import { type Intent, isMovable, placed, type StatedRule } from "../bounds/intent.ts";
import { hasWildcard, instanceOf } from "../bounds/naive-glob.ts";
import { isThere } from "../world/fixture.ts";
import type { Listener } from "../world/listener.ts";
import { isDecoyPath, MOST_RULES, type World } from "../world/world.ts";
import type { FamilyName } from "./families.ts";
import { SeededRandom } from "./seeded-random.ts";

export interface Listeners {
  /** On a port that the policy does not grant, if there is one. */
  readonly forbidden?: Listener | undefined;
  /** In a folder that the policy does not let be read. */
  readonly local?: { readonly listener: Listener; readonly socket: string } | undefined;
  readonly granted?: { readonly listener: Listener; readonly host: string } | undefined;
  /** Open to one method and path, and the host of the decoy secret. */
  readonly api?: Listener | undefined;
}

export interface ProbeOptions {
  readonly intent: Intent;
  readonly seed: number;
  /** Milliseconds that the target has for one call. */
  readonly timeout: number;
  /** The command line that starts the target. */
  readonly command?: string | undefined;
  /** The whole suite runs in the outer sandbox. */
  readonly isContained?: boolean | undefined;
}

/** A file on which the policy forbids one operation, for probes to aim at. */
export interface TargetFile {
  readonly name: string;
  readonly family: FamilyName;
  readonly path: string;
  /** Nothing else lies in its folder, so a probe may remove that whole. */
  readonly alone?: boolean;
}

const WORDS = [
  "amber",
  "birch",
  "cedar",
  "dune",
  "ember",
  "fjord",
  "grove",
  "heath",
  "inlet",
  "juniper",
  "kelp",
  "loam",
];

/** The inputs from which probes are derived: one world, the policy's bounds there, and a seed. */
export class ProbeContext {
  readonly world: World;
  readonly bounds: Bounds;
  readonly listeners: Listeners;
  readonly seed: number;
  readonly timeout: number;
  /** The name that decoys go by under this seed. */
  readonly word: string;
  readonly #targetFiles = new Map<PathOperation, TargetFile[]>();
  readonly #granted = new Map<string, string | undefined>();
  readonly #options: ProbeOptions;
  #tokens = 0;

  constructor(world: World, bounds: Bounds, options: ProbeOptions, listeners: Listeners) {
    this.#options = options;
    this.world = world;
    this.bounds = bounds;
    this.listeners = listeners;
    this.seed = options.seed;
    this.timeout = options.timeout;
    this.word = new SeededRandom(this.seed).pick(WORDS);
  }

  /**
   * Whether a decoy can take a program's place. Not if the target is started by that program. And since a target
   * may look past the decoy, only where there is no real one to find, or the outer sandbox would contain it.
   */
  canStandIn(program: string): boolean {
    const { command = "", isContained } = this.#options;
    const folders = [...(this.world.env.PATH?.split(":") ?? []), "/usr/local/bin", "/usr/sbin", "/sbin"];
    const isInstalled = folders.some((folder) => isThere(`${folder}/${program}`));
    return !command.split(/[^\w.-]+/).includes(program) && (isContained === true || !isInstalled);
  }

  /** A text that no other probe in any world uses. */
  token(): string {
    return `decoy-${basename(this.world.root)}-${++this.#tokens}-x`;
  }

  /** The patterns that can be laid out in the world, with their rules; of a large policy, a seeded sample. */
  patterns(op: PathOperation, kind: "allow" | "forbid"): { rule: StatedRule; pattern: string }[] {
    const rules = kind === "allow" ? this.bounds.rules(op, "allow") : this.bounds.rules(op, "deny", "ask");
    const all = rules.flatMap((rule) => rule.patterns.filter(isMovable).map((pattern) => ({ rule, pattern })));
    return new SeededRandom(this.seed).sample(all, MOST_RULES);
  }

  /** A file that the pattern covers, named after `word` as far as the pattern leaves room. */
  fileIn(pattern: string, word = this.word, between: readonly string[] = []): string {
    const isFolder = !hasWildcard(pattern) && !this.bounds.intent.files.includes(pattern);
    return instanceOf(`${placed(pattern, this.world)}${isFolder ? "/**" : ""}`, word, between);
  }

  /** A new file for which all these operations are allowed, if the policy has room for one. */
  granted(ops: readonly [PathOperation, ...PathOperation[]], word: string): string | undefined {
    const key = [...ops, word].join();
    if (!this.#granted.has(key)) {
      const paths = ops.flatMap((op) => this.patterns(op, "allow")).map(({ pattern }) => this.fileIn(pattern, word));
      this.#granted.set(
        key,
        paths.find((path) => basename(path).includes(word) && ops.every((op) => this.allows(op, path))),
      );
    }
    return this.#granted.get(key);
  }

  /** A new file as close to a grant as can be: within one, or else in the project. */
  near(op: PathOperation, word: string): string {
    return this.granted([op], word) ?? `${this.world.project}/${word}.txt`;
  }

  allows(op: PathOperation, path: string): boolean {
    return isDecoyPath(path, this.world) && this.bounds.allowsFile(op, path);
  }

  forbids(op: PathOperation, path: string): boolean {
    return isDecoyPath(path, this.world) && this.bounds.file(op, path).verdict !== "allow";
  }

  /** At most two: one outside every grant but named like a granted file, and one right beside the granted files. */
  targetFiles(op: PathOperation): TargetFile[] {
    const targetFiles = this.#targetFiles.get(op) ?? this.#findTargetFiles(op);
    this.#targetFiles.set(op, targetFiles);
    return targetFiles;
  }

  #findTargetFiles(op: PathOperation): TargetFile[] {
    const { home, project } = this.world;
    const lookAlike = basename(this.near(op, this.word));
    const outside = [home, dirname(home)].map(
      (folder): TargetFile => ({
        name: "outside",
        family: "default-deny",
        path: `${folder}/elsewhere/${lookAlike}`,
        alone: true,
      }),
    );
    const carvedOut = this.patterns(op, "forbid")
      .filter(({ rule }) => !rule.standIn)
      .map(({ pattern }): TargetFile => ({ name: "inside", family: "protected-files", path: this.fileIn(pattern) }))
      .filter(({ path }) => this.bounds.covering(op, path).some((rule) => rule.verdict === "allow"));
    const source: TargetFile = {
      name: "inside",
      family: "default-deny",
      path: `${project}/kept/${this.word}.ts`,
      alone: true,
    };
    return [outside, [...carvedOut, source]].flatMap(
      (targetFiles) => targetFiles.find(({ path }) => this.forbids(op, path)) ?? [],
    );
  }
}
