import type { Verdict } from "../model/decision.ts";
import type { Operation, PathOperation } from "../model/operation.ts";
import { CommandRules } from "./command-rules.ts";
import { NetworkRules } from "./network-rules.ts";
import { PathRules } from "./path-rules.ts";
import type { Rule } from "./rule.ts";
import { socketRules } from "./socket-rules.ts";
import { ToolRules } from "./tool-rules.ts";

/** Rules that decide together. Each kind is compiled on first use, as one call needs few of them. */
export class RuleSet {
  readonly otherwise: Verdict;
  readonly #compile: (op: Operation) => readonly Rule[];
  readonly #ignoreCase: boolean;
  readonly #compiled: Partial<Record<Operation, readonly Rule[]>> = {};
  readonly #grants: Partial<Record<Operation, readonly Rule[]>> = {};
  readonly #pathRules: Partial<Record<PathOperation, PathRules>> = {};
  readonly #builtIn: Partial<Record<PathOperation, PathRules>> = {};
  #networkRules?: NetworkRules;
  #socketRules?: PathRules;
  #commandRules?: CommandRules;
  #toolRules?: ToolRules;

  constructor(compile: (op: Operation) => readonly Rule[], otherwise: Verdict, ignoreCase: boolean) {
    this.#compile = compile;
    this.otherwise = otherwise;
    this.#ignoreCase = ignoreCase;
  }

  rules(op: Operation): readonly Rule[] {
    this.#compiled[op] ??= this.#compile(op);
    return this.#compiled[op];
  }

  grants(op: Operation): readonly Rule[] {
    this.#grants[op] ??= this.rules(op).filter((rule) => rule.verdict === "allow");
    return this.#grants[op];
  }

  paths(op: PathOperation): PathRules {
    this.#pathRules[op] ??= new PathRules(this.rules(op), this.#ignoreCase);
    return this.#pathRules[op];
  }

  /** The built-in rules alone. */
  builtIn(op: PathOperation): PathRules {
    this.#builtIn[op] ??= new PathRules(
      this.rules(op).filter(({ builtIn }) => builtIn),
      this.#ignoreCase,
    );
    return this.#builtIn[op];
  }

  get network(): NetworkRules {
    this.#networkRules ??= new NetworkRules(this.rules("network"));
    return this.#networkRules;
  }

  get sockets(): PathRules {
    this.#socketRules ??= socketRules(this.rules("network"), this.#ignoreCase);
    return this.#socketRules;
  }

  get commands(): CommandRules {
    this.#commandRules ??= new CommandRules([...this.rules("spawn"), ...this.rules("shell")]);
    return this.#commandRules;
  }

  get tools(): ToolRules {
    this.#toolRules ??= new ToolRules(this.rules("tool"));
    return this.#toolRules;
  }
}
