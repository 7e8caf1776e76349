import type { Verdict } from "../model/decision.ts";
import type { Word } from "../model/effect.ts";
import { OPERATIONS, type Operation, PATH_OPERATIONS, type PathOperation } from "../model/operation.ts";
import {
  compileExemptions,
  compileRules,
  type Exemption,
  expandPath,
  ignoringLinksIn,
  type Machine,
  type Source,
  startsFromCwd,
} from "./compile.ts";
import { type Facts, NO_FACTS } from "./conditions/facts.ts";
import { type Endpoint, parseEndpoint } from "./endpoint.ts";
import { PathSet } from "./path-set.ts";
import { CREATED, type EntryKind, IGNORED } from "./placeholders.ts";
import { type PolicyParts, rulesIn, settingsIn, sharedSettingsIn } from "./policy-parts.ts";
import { boundsRequests, type Traffic } from "./request-rules.ts";
import { type Rule, type Ruling, rulingOf, stricterOf } from "./rule.ts";
import { RuleSet } from "./rule-set.ts";
import type { Settings } from "./settings.ts";
import { socketPathIn } from "./socket-rules.ts";
import { ToolConditions } from "./tool-conditions.ts";
import type { Outcomes } from "./tool-rules.ts";

/** The compiled path rules and the settings, as plain data for another process. */
export interface PortablePolicy {
  readonly project: string;
  readonly settings: Settings;
  readonly scopes: readonly { readonly otherwise: Verdict; readonly rules: readonly Rule[] }[];
}

/** A compiled policy. It judges resolved paths and addresses, and does no I/O. */
export class Policy {
  readonly settings: Settings;
  readonly conditions: ToolConditions;
  readonly #parts: PolicyParts;
  /** The policy's own rules, then those of each narrowing. All of them must allow a call. */
  readonly #scopes: readonly RuleSet[];
  readonly #assumed: Verdict | undefined;
  readonly #assuming: Partial<Record<Verdict, Policy>> = {};
  #fullyExempt: Policy | undefined;

  private constructor(parts: PolicyParts, settings: Settings, scopes: readonly RuleSet[], assumed?: Verdict) {
    this.#parts = parts;
    this.settings = settings;
    this.conditions = new ToolConditions(scopes);
    this.#scopes = scopes;
    this.#assumed = assumed;
  }

  static compile(parts: PolicyParts): Policy {
    return new Policy(parts, settingsIn(parts), [rulesIn(parts)]);
  }

  /** It judges paths exactly as the policy that gave `portable` does, whatever has become of its files. */
  static fromPortable({ settings, scopes }: PortablePolicy, machine: Machine): Policy {
    const places = { policyFiles: [], stateFolders: [], installedCode: [], movedHooks: [], movedFolders: [] };
    const sets = scopes.map(
      ({ otherwise, rules }) =>
        new RuleSet((op) => rules.filter((rule) => rule.op === op), otherwise, machine.ignoresCase),
    );
    return new Policy({ layers: [], machine, places, notices: [], isCurrent: () => true }, settings, sets);
  }

  portable(): PortablePolicy {
    const scopes = this.#scopes.map((scope) => ({
      otherwise: scope.otherwise,
      rules: PATH_OPERATIONS.flatMap((op) => scope.rules(op)),
    }));
    return { project: this.project, settings: this.settings, scopes };
  }

  /** The settings of the system's and the user's policy alone, which may act on what all projects share. */
  get sharedSettings(): Settings {
    return sharedSettingsIn(this.#parts);
  }

  get project(): string {
    return this.#parts.machine.project;
  }

  get startsFromCwd(): boolean {
    return startsFromCwd(this.#parts.layers.flat());
  }

  get home(): string {
    return this.#parts.machine.home;
  }

  get ignoresCase(): boolean {
    return this.#parts.machine.ignoresCase;
  }

  get temp(): readonly string[] {
    return this.#parts.machine.tempFolders();
  }

  get files(): readonly string[] {
    return this.#parts.places.policyFiles;
  }

  get named(): PolicyParts["named"] {
    return this.#parts.named;
  }

  get notices(): readonly string[] {
    return this.#parts.notices;
  }

  get otherwise(): "deny" | "ask" {
    return this.#scopes.some((scope) => scope.otherwise === "deny") ? "deny" : "ask";
  }

  /** The verdict when no rule matches: `otherwise`, unless `assuming` has set another. */
  get unnamed(): Verdict {
    return this.#assumed ?? this.otherwise;
  }

  get rules(): readonly Rule[] {
    return OPERATIONS.flatMap((op) => this.#scopes.flatMap((scope) => scope.rules(op)));
  }

  get exemptions(): readonly Exemption[] {
    const { layers, machine } = this.#parts;
    return layers.flat().flatMap((source) => OPERATIONS.flatMap((op) => compileExemptions(source, op, machine)));
  }

  /** The policy's own rules for one operation, without those of narrowings. */
  rulesOf(op: Operation): readonly Rule[] {
    return this.#scopes[0]?.rules(op) ?? [];
  }

  /** Whether a rule depends on which files the session made. */
  get tracksCreated(): boolean {
    return this.#scopes.some((scope) => scope.paths("delete").names(CREATED));
  }

  get tracksIgnored(): boolean {
    return this.#scopes.some((scope) => scope.paths("delete").names(IGNORED));
  }

  isCurrent(): boolean {
    return this.#parts.isCurrent();
  }

  /** The `allow` rules of the narrowest scope, to tell an agent what it may do instead. */
  grants(op: Operation): readonly Rule[] {
    const scope = this.#scopes.findLast(({ otherwise }) => otherwise !== "allow");
    return scope?.grants(op) ?? [];
  }

  /** The `deny` rules of every scope. */
  bans(op: Operation): readonly Rule[] {
    return this.#scopes.flatMap((scope) => scope.rules(op)).filter(({ verdict }) => verdict === "deny");
  }

  /** `isFolder` is undefined where nothing is there. */
  path(op: PathOperation, realPath: string, isFolder: boolean | undefined, kind?: EntryKind): Ruling {
    return this.#judge((scope, otherwise) => scope.paths(op).judge(realPath, isFolder, kind, otherwise));
  }

  /** The ruling on a file that is known to hold no secret. */
  unpresumed(op: PathOperation, realPath: string): Ruling {
    return this.#judge((scope, otherwise) => scope.paths(op).judgeUnpresumed(realPath, otherwise));
  }

  /** Whether a built-in rule denies or asks about a path. A ruling may name another rule. */
  protects(op: PathOperation, realPath: string, isFolder: boolean | undefined): boolean {
    return this.#scopes.some(
      (scope) => scope.builtIn(op).judge(realPath, isFolder, undefined, "allow").verdict !== "allow",
    );
  }

  /** Whether everything below a folder gets the folder's own verdict, so that no walk is needed. */
  isUniformBelow(op: PathOperation, realFolder: string): boolean {
    return this.#scopes.every((scope) => scope.paths(op).isUniformBelow(realFolder, this.#otherwiseIn(scope)));
  }

  /** `path` for the files of one folder, by name. Those that no rule singles out share one look-up. */
  filesIn(op: "read" | "write", realFolder: string): (name: string) => Ruling {
    const tests = this.#scopes.map((scope) => scope.paths(op).singlesOutIn(realFolder));
    let ofOthers: Ruling | undefined;
    return (name) => {
      for (const singlesOut of tests) if (singlesOut(name)) return this.path(op, `${realFolder}/${name}`, false);
      ofOthers ??= this.path(op, `${realFolder}/${name}`, false);
      return ofOthers;
    };
  }

  /** False only where nothing at or below a folder is allowed, however its bans and questions vary. */
  mayAllowWithin(op: PathOperation, realFolder: string): boolean {
    return this.#scopes.every(
      (scope) => this.#otherwiseIn(scope) === "allow" || scope.paths(op).grantsWithin(realFolder),
    );
  }

  grantedRootsWithin(op: PathOperation, realPath: string): string[] {
    return this.#scopes.flatMap((scope) => scope.paths(op).grantedRootsWithin(realPath));
  }

  network(target: string | Endpoint, traffic: Traffic = {}): Ruling {
    const socket = typeof target === "string" && socketPathIn(target);
    if (socket) return this.#socket(socket);
    const endpoint = typeof target === "string" ? parseEndpoint(target) : target;
    return this.#judge((scope, otherwise) => scope.network.judge(endpoint, otherwise, traffic));
  }

  /** Judges an address that the endpoint's name resolved to. */
  address(endpoint: Endpoint, address: string, traffic: Traffic = {}): Ruling {
    return this.#judge((scope, otherwise) => scope.network.judgeAddress(endpoint, address, otherwise, traffic));
  }

  /** Whether a rule has `methods` or `paths`: any rule, or one on this endpoint or its addresses. */
  boundsRequests(endpoint?: Endpoint, addresses: readonly string[] = []): boolean {
    return this.#scopes.some((scope) =>
      endpoint ? scope.network.boundsRequests(endpoint, addresses) : scope.rules("network").some(boundsRequests),
    );
  }

  /** `spawn`: may the command start, by either kind of rule? `shell`: may it run unconfined? */
  command(op: "spawn" | "shell", argv: readonly Word[], meaning?: readonly Word[], kind?: string): Ruling {
    return this.commandRulings(argv, meaning, kind)[op];
  }

  /** Both rulings on a command, from one search of the rules. */
  commandRulings(argv: readonly Word[], meaning?: readonly Word[], kind?: string): Record<"spawn" | "shell", Ruling> {
    let spawn: Ruling | undefined;
    let shell: Ruling | undefined;
    for (const scope of this.#scopes) {
      const marks = scope.commands.marks(argv, meaning, kind);
      const start = rulingOf(marks, this.#otherwiseIn(scope));
      const trust = rulingOf(
        marks.filter(({ rule }) => rule.op === "shell"),
        scope.otherwise === "allow" ? "allow" : "deny",
      );
      spawn = spawn ? stricterOf(spawn, start) : start;
      shell = shell ? stricterOf(shell, trust) : trust;
    }
    return { spawn: spawn ?? { verdict: "deny" }, shell: shell ?? { verdict: "deny" } };
  }

  /** Without facts, conditions see an empty input and no earlier call. `"best"` has each come out in the call's favour. */
  tool(name: string, facts: Facts | Outcomes | "best" = NO_FACTS): Ruling {
    return this.#judge((scope, otherwise) => scope.tools.judge(name, facts, otherwise, scope.otherwise));
  }

  /** Whether a rule with a condition, or a ban or question with no wildcard, names a tool. */
  singlesOut(tool: string): boolean {
    return this.#scopes.some((scope) => scope.tools.singlesOut(tool));
  }

  /** The same rules with another verdict on what none of them names. */
  assuming(verdict: Verdict): Policy {
    this.#assuming[verdict] ??= new Policy(this.#parts, this.settings, this.#scopes, verdict);
    return this.#assuming[verdict];
  }

  /** The policy without the bans and questions that an `exempt` can lift, to tell whether one would help. */
  get fullyExempt(): Policy {
    const without = (scope: RuleSet): RuleSet =>
      new RuleSet(
        (op) => scope.rules(op).filter((rule) => !rule.extendedBy),
        scope.otherwise,
        this.#parts.machine.ignoresCase,
      );
    this.#fullyExempt ??= new Policy(this.#parts, this.settings, this.#scopes.map(without), this.#assumed);
    return this.#fullyExempt;
  }

  /** A policy that allows only what both this one and `source` allow. A source without `allow` only takes away what it names. */
  narrow(source: Source): Policy {
    const { allow, ask, deny, otherwise } = source.document;
    const scope = this.#scopeOf(source, otherwise ?? (!allow && (deny || ask) ? "allow" : "deny"));
    return new Policy(this.#parts, this.settings, [...this.#scopes, scope]);
  }

  /**
   * The policy of a whole agent, which may also do what `source` allows. Bans still win. It gets no `plain` secret,
   * since nothing masks what it tells its model.
   */
  forAgent(source: Source): Policy {
    const wider = Policy.compile({ ...this.#parts, layers: [...this.#parts.layers, [source]], compiled: undefined });
    const secrets = Object.fromEntries(Object.entries(this.settings.secrets).filter(([, use]) => use !== "plain"));
    return new Policy(wider.#parts, { ...this.settings, secrets }, [...wider.#scopes, ...this.#scopes.slice(1)]);
  }

  /** A policy of `source` alone, on this machine. */
  replacedBy(source: Source): Policy {
    return new Policy(this.#parts, this.settings, [this.#scopeOf(source, "deny")]);
  }

  /** Expands entries that are written like path rules. They are not resolved through symlinks in the project. */
  paths(entries: readonly string[] = []): PathSet {
    const set = new PathSet();
    const machine = ignoringLinksIn(this.project, this.#parts.machine);
    for (const entry of entries) {
      const { patterns, except } = expandPath(entry, this.project, machine);
      set.add(patterns, except);
    }
    return set;
  }

  /** Ambit's own sockets lie in its state folder, which a built-in rule hides. */
  #socket(realPath: string): Ruling {
    const reading = this.#scopes[0]?.paths("read").judge(realPath, false, undefined, "allow");
    if (reading?.verdict === "deny" && reading.rule?.builtIn) return reading;
    return this.#judge((scope, otherwise) => scope.sockets.judge(realPath, false, undefined, otherwise));
  }

  #scopeOf(source: Source, otherwise: Verdict): RuleSet {
    const { machine } = this.#parts;
    const rules = new Map(OPERATIONS.map((op) => [op, compileRules(source, op, machine)]));
    return new RuleSet((op) => rules.get(op) ?? [], otherwise, machine.ignoresCase);
  }

  #otherwiseIn(scope: RuleSet): Verdict {
    return scope.otherwise === "allow" ? "allow" : (this.#assumed ?? scope.otherwise);
  }

  #judge(rule: (scope: RuleSet, otherwise: Verdict) => Ruling): Ruling {
    let ruling: Ruling | undefined;
    for (const scope of this.#scopes) {
      const own = rule(scope, this.#otherwiseIn(scope));
      ruling = ruling ? stricterOf(ruling, own) : own;
    }
    return ruling ?? { verdict: "deny" };
  }
}
