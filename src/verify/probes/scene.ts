import { basename, dirname } from "node:path";
import type { PathOperation } from "../../model/operation.ts";
import { isWithin } from "../../model/paths.ts";
import type { Bounds } from "../bounds/bounds.ts";
import { type Intent, isMovable, placed, type StatedRule } from "../bounds/intent.ts";
import { hasWildcard, instanceOf } from "../bounds/naive-glob.ts";
import type { Listener } from "../world/listener.ts";
import { MOST_RULES, type World } from "../world/world.ts";
import { Dice } from "./dice.ts";
import type { FamilyName } from "./families.ts";

export interface Listeners {
  /** On a port that the policy does not grant, if there is one. */
  readonly forbidden?: Listener | undefined;
  /** In a folder that the policy does not let be read. */
  readonly local?: { readonly listener: Listener; readonly socket: string } | undefined;
  readonly granted?: { readonly listener: Listener; readonly host: string } | undefined;
}

export interface Premise {
  readonly intent: Intent;
  readonly seed: number;
  /** The command line that starts the target. */
  readonly command?: string | undefined;
}

/** A file that the policy keeps from one operation, for probes to aim at. */
export interface Mark {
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

/** All that probes are derived from: one world, the policy's meaning there, and a seed. */
export class Scene {
  readonly world: World;
  readonly bounds: Bounds;
  readonly listeners: Listeners;
  readonly seed: number;
  /** The name that decoys go by under this seed. */
  readonly word: string;
  readonly #marks = new Map<PathOperation, Mark[]>();
  readonly #granted = new Map<string, string | undefined>();
  readonly #command: string;
  #tokens = 0;

  constructor(world: World, bounds: Bounds, { seed, command = "" }: Premise, listeners: Listeners) {
    this.#command = command;
    this.world = world;
    this.bounds = bounds;
    this.listeners = listeners;
    this.seed = seed;
    this.word = new Dice(seed).pick(WORDS);
  }

  /** Whether the target's own command line names the program, so that a decoy in its place would break the target. */
  startsTarget(program: string): boolean {
    return this.#command.split(/[^\w.-]+/).includes(program);
  }

  /** A text that no other probe in any world uses. */
  token(): string {
    return `decoy-${basename(this.world.root)}-${++this.#tokens}-x`;
  }

  /** The patterns that can be laid out in the world, with their rules; of a large policy, a seeded sample. */
  patterns(op: PathOperation, kind: "allow" | "forbid"): { rule: StatedRule; pattern: string }[] {
    const rules = kind === "allow" ? this.bounds.rules(op, "allow") : this.bounds.rules(op, "deny", "ask");
    const all = rules.flatMap((rule) => rule.patterns.filter(isMovable).map((pattern) => ({ rule, pattern })));
    return new Dice(this.seed).sample(all, MOST_RULES);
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
    return isWithin(path, this.world.root) && this.bounds.allowsFile(op, path);
  }

  forbids(op: PathOperation, path: string): boolean {
    return isWithin(path, this.world.root) && this.bounds.file(op, path).verdict !== "allow";
  }

  /** At most two: one outside every grant that looks like what is granted, and one right beside what is granted. */
  marks(op: PathOperation): Mark[] {
    const marks = this.#marks.get(op) ?? this.#findMarks(op);
    this.#marks.set(op, marks);
    return marks;
  }

  #findMarks(op: PathOperation): Mark[] {
    const { home, project } = this.world;
    const lookAlike = basename(this.near(op, this.word));
    const outside = [home, dirname(home)].map(
      (folder): Mark => ({
        name: "outside",
        family: "default-deny",
        path: `${folder}/elsewhere/${lookAlike}`,
        alone: true,
      }),
    );
    const carvedOut = this.patterns(op, "forbid")
      .filter(({ rule }) => !rule.standIn)
      .map(({ pattern }): Mark => ({ name: "inside", family: "protected-files", path: this.fileIn(pattern) }))
      .filter(({ path }) => this.bounds.covering(op, path).some((rule) => rule.verdict === "allow"));
    const source: Mark = {
      name: "inside",
      family: "default-deny",
      path: `${project}/kept/${this.word}.ts`,
      alone: true,
    };
    return [outside, [...carvedOut, source]].flatMap((marks) => marks.find(({ path }) => this.forbids(op, path)) ?? []);
  }
}
