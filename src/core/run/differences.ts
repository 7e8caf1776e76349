import { dirname, join, relative } from "node:path";
import { yamlItem } from "../decide/exempting.ts";
import type { Pipeline } from "../gate/pipeline.ts";
import type { Effect } from "../model/effect.ts";
import { AmbitDenied, unlessThrown } from "../model/errors.ts";
import { isToolsPart, isWithin, isWithinAny, outermost } from "../model/paths.ts";
import { isBookkeeping } from "../model/scratch.ts";
import { some } from "../model/text.ts";
import { namesMatcher, type Want } from "../model/want.ts";
import { reachableEntry, walkEveryEntry } from "../os/entries.ts";
import { escapeGlob } from "../policy/glob.ts";
import type { Policy } from "../policy/policy.ts";
import { portable } from "../policy/portable.ts";
import { variablesFor } from "../sandbox/environment.ts";
import { type MountPlan, SYSTEM_PATHS } from "../sandbox/mounts/mount-plan.ts";
import { isTemp } from "../sandbox/mounts/plan.ts";
import type { Session } from "../sandbox/session.ts";
import type { Workload } from "../sandbox/workload.ts";
import { isDataFolder } from "../undo/data-folder.ts";
import { secretRemedy } from "./dotenv-notes.ts";
import { ownCodeHints, readOptionHint } from "./server-hints.ts";

const MOST_NAMED = 6;
const KEPT = "the sandbox's own home folder, where this project's later commands find it";
const PASSING = "a temporary folder of the sandbox, which later commands may not see and which ends with the session";
/** The C library tries these in every program. */
const ROUTINE = /^\/etc\/(passwd|group|locale\.alias|(resolv|host|gai)\.conf|ld\.so\.\w+|timezone|os-release)$/;
/** Under root, a look-up of a user or group tries these too, and does without them. */
const PASSWORDS = /^\/etc\/g?shadow$/;
const CACHE = /cache/i;
const LACKS_LOGIN = /\b40[13]\b|unauthori[sz]ed|authenticat|credential|api.?key|access token|environment variable/i;

/** Tells an agent where the sandbox made its command behave otherwise than it would have outside, and records that. */
export class Differences {
  /** The variables that the command does not get. */
  readonly withheld: readonly string[];
  /** The hidden files that a launched host looked for, as it does before it calls its hook about one. */
  readonly leftToHook = new Set<string>();
  readonly #workload: Workload;
  readonly #view: MountPlan;
  readonly #session: Session;
  readonly #wants = new Map<string, Want>();
  #onWant: (() => void) | undefined;

  constructor(workload: Workload, view: MountPlan, session: Session) {
    this.#workload = workload;
    this.#view = view;
    this.#session = session;
    this.withheld = variablesFor(workload.gate).withheld.filter((name) => !(name in workload.variables));
    this.#findVariablesIn(workload.text);
  }

  add(want: Want): void {
    const { agentHome, gate } = this.#workload;
    // Ambit's own hook script looks for the resident.
    if (agentHome && isWithin(want.target, gate.stateFolder)) return;
    if (agentHome?.hasHook && this.#canBeLent(want)) {
      this.leftToHook.add(want.target);
      return;
    }
    this.#wants.set(want.kind + want.target, want);
    if (want.kind !== "private") this.#onWant?.();
  }

  /** From now on the command is a job, and nobody waits for its end. */
  tellLater(pipeline: Pipeline): void {
    this.#onWant = async () => {
      for (const note of await this.tell(pipeline, false).catch(() => [])) this.#session.tell(note);
    };
  }

  /**
   * The sentences on what has been added. After a success, what programs only try is told once in a session and asks
   * nobody. After a failure it may be the cause, so it is told again, as a question.
   */
  async tell(pipeline: Pipeline, hasFailed: boolean, errors = ""): Promise<string[]> {
    const { told } = this.#session;
    if (errors) this.#findVariablesIn(errors);
    // Any program may read any variable, and no supervisor sees that.
    if (hasFailed && LACKS_LOGIN.test(errors))
      for (const target of this.withheld) if (!told.has(`variable${target}`)) this.add({ kind: "variable", target });
    const due = [...this.#wants.values()].filter((want) =>
      want.kind !== "private" &&
      (errors.includes(want.target) || this.#canBeLent(want) || (hasFailed && this.#mayCauseFailure(want)))
        ? true
        : this.#isNews(want),
    );
    this.#wants.clear();
    for (const { kind, target } of due) told.add(kind + target);
    const targets = (wanted: Want["kind"]): string[] =>
      due.flatMap(({ kind, target }) => (kind === wanted ? target : []));
    const written = outermost(targets("write").map(withItsDatabase));
    const hidden = outermost(targets("read")).filter((path) => !isWithinAny(path, written));
    const { policy } = pipeline;
    const code = this.#workload.isServer ? (this.#workload.needed ?? []) : [];
    const isInCode = (path: string): boolean => isWithinAny(path, code) && !isWithin(path, policy.project);
    const isInTemp = (path: string): boolean =>
      isTemp(path, policy, policy.temp) && policy.path("read", path, undefined).verdict === "allow";
    const unseen = hidden.filter((path) => !isInTemp(path));
    const asked = unseen.filter((target) => hasFailed || this.#canBeLent({ kind: "read", target }));
    const notes = [
      ...(await this.#refusals(
        "write",
        written.filter((path) => !isInCode(path)),
        pipeline,
        true,
      )),
      ...(await this.#refusals("read", asked, pipeline, true)),
      ...(await this.#refusals(
        "read",
        unseen.filter((path) => !asked.includes(path)),
        pipeline,
        false,
      )),
    ];
    const kept = outermost(targets("private"));
    const others = [
      ownCodeHints(written.filter(isInCode), code),
      ofTemp(hidden.filter(isInTemp)),
      ofPrivate(
        kept.filter((path) => !this.#isPassing(path)),
        KEPT,
        policy,
      ),
      ofPrivate(
        kept.filter((path) => this.#isPassing(path)),
        PASSING,
        policy,
      ),
      ofVariables(targets("variable"), this.#workload),
    ].flat();
    if (others.length > 0) this.#workload.permit.recordOutcome({ differences: others });
    return [...notes, ...others];
  }

  #findVariablesIn(text: string): void {
    for (const target of text.match(namesMatcher(this.withheld)) ?? []) this.add({ kind: "variable", target });
  }

  /** A launched agent never fails as a whole, so a person's file that it looks for is a question at once. */
  #canBeLent({ kind, target }: Want): boolean {
    const { agentHome, gate } = this.#workload;
    const { home } = gate.policy;
    if (!agentHome || kind !== "read" || !isWithin(target, home) || isToolsPart(target, home)) return false;
    return reachableEntry(target)?.isFile() === true && gate.policy.path("read", target, false).verdict === "ask";
  }

  /** A server answers with errors all day, and what it lacked when it started is seldom why. */
  #mayCauseFailure(want: Want): boolean {
    if (PASSWORDS.test(want.target)) return false;
    return !this.#isTempCache(want) && !(this.#workload.isServer && ROUTINE.test(want.target));
  }

  /** A tool that ran outside left it in the machine's temp folder. Its absence is never why a command fails. */
  #isTempCache({ kind, target }: Want): boolean {
    const { policy } = this.#workload.gate;
    if (kind !== "read" || !isTemp(target, policy, policy.temp)) return false;
    const folder = reachableEntry(target)?.isDirectory() ? target : dirname(target);
    return policy.temp.some((temp) => isWithin(folder, temp) && CACHE.test(relative(temp, folder)));
  }

  /** Whether a want is worth a line although the command did without it. */
  #isNews({ kind, target }: Want): boolean {
    const { policy } = this.#workload.gate;
    // Programs test where they can write, and root can write anywhere.
    if (kind === "write") return dirname(target) !== "/" && !isWithinAny(target, SYSTEM_PATHS);
    if (this.#session.told.has(kind + target) || ROUTINE.test(target) || PASSWORDS.test(target)) return false;
    if (this.#isTempCache({ kind, target })) return false;
    if (kind === "variable") return true;
    if (kind === "private") {
      const { folders } = this.#session;
      const own = this.#isPassing(target)
        ? folders.tempRoot + target
        : join(folders.cacheFor(this.#workload), "home", relative(policy.home, target));
      const name = relative(policy.home, target);
      if (isToolsPart(target, policy.home) && isBookkeeping(name)) return false;
      return (
        this.#view.home.layered.includes(target) || reachableEntry(target)?.isFile() === true || holdsSettings(own)
      );
    }
    // A cache that starts empty costs only time, and so does another program's folder in temp.
    const isInStore = this.#view.home.stores.some(({ path }) => isWithin(target, path));
    return !isInStore && !(isTemp(target, policy, policy.temp) && reachableEntry(target)?.isDirectory());
  }

  /** Whether a folder of the session covers the private home there, so that a granted entry can be made in it. */
  #isPassing(path: string): boolean {
    const { byName, home } = this.#view;
    return !isWithinAny(path, home.layered) && byName.some(({ folder, inTemp }) => !inTemp && isWithin(path, folder));
  }

  /** A ban has its own reason. All that no rule names is one question. */
  async #refusals(op: "read" | "write", paths: string[], pipeline: Pipeline, asks: boolean): Promise<string[]> {
    const { policy } = pipeline;
    const groups = new Map<string, string[]>();
    for (const path of paths) {
      const { verdict, rule } = policy.path(op, path, reachableEntry(path)?.isDirectory());
      const key = `${verdict} ${rule?.name}`;
      if (verdict !== "allow") groups.set(key, [...(groups.get(key) ?? []), path].slice(0, MOST_NAMED));
    }
    const notes: string[] = [];
    for (const group of [...groups.values()].slice(0, MOST_NAMED)) {
      const effects = group.map((target): Effect => ({ op, target, folder: reachableEntry(target)?.isDirectory() }));
      const { ask = () => false, details } = this.#workload.admitting;
      const what =
        op === "read"
          ? `The sandbox hides ${some(group)}, so to the command ${group.length > 1 ? "they look" : "it looks"} absent or empty.`
          : `The sandbox keeps ${some(group)} from being changed.`;
      try {
        const options = { ask: asks ? ask : () => false, details, keep: false, resolved: true };
        await pipeline.admit({ op, target: group[0] as string, effects }, options);
        notes.push(`${what} A person has allowed that now: run the same command again.`);
      } catch (error) {
        if (!(error instanceof AmbitDenied)) throw error;
        const [first] = error.decision.effects;
        const roots = op === "read" ? group : [...new Set(group.map(writtenRoot))];
        const rules = rulesFor(op === "read" ? [op] : ["read", op], roots, policy);
        const byRule = `A person can add \`allow: { ${rules} }\` to the policy.`;
        const remedy = op === "read" && this.#workload.isServer ? readOptionHint(group) : byRule;
        const why = first?.rule === "otherwise" ? remedy : first?.reason;
        notes.push([what, why, error.deferral?.pending].filter(Boolean).join(" "));
      }
    }
    return notes;
  }
}

/** Whether an entry of the private home has any file that is more than bookkeeping. */
function holdsSettings(entry: string): boolean {
  let isFound = false;
  unlessThrown(() =>
    walkEveryEntry(entry, (path, stats) => {
      isFound ||= stats.isFile() && !isBookkeeping(relative(entry, path));
      return !isFound;
    }),
  );
  return isFound;
}

/** A server cannot run with only a part of its data folder. */
function withItsDatabase(path: string): string {
  return isDataFolder(dirname(path)) ? dirname(path) : path;
}

/** A file that is saved needs its neighbours too, such as a lock or a temp file. */
function writtenRoot(path: string): string {
  return /\.(lock|tmp)$|\/\.?tmp[^/]*$/.test(path) ? dirname(path) : path;
}

function rulesFor(ops: readonly string[], paths: readonly string[], policy: Policy): string {
  const items = paths.map((path) => yamlItem(escapeGlob(portable(path, policy))));
  return ops.map((op) => `${op}: [${items.join(", ")}]`).join(", ");
}

function ofTemp(paths: readonly string[]): string[] {
  if (paths.length === 0) return [];
  return [
    `The sandbox has its own temp folder. To share ${some(paths, MOST_NAMED)} with the host, name it in the command.`,
  ];
}

function ofPrivate(paths: readonly string[], place: string, policy: Policy): string[] {
  if (paths.length === 0) return [];
  const open = paths.filter((path) => !policy.path("write", path, undefined).rule).slice(0, MOST_NAMED);
  const remedy = ` For the real one, a person can add \`allow: { ${rulesFor(["read", "write"], open, policy)} }\` to the policy.`;
  return [`${some(paths, MOST_NAMED)} went into ${place}.${open.length > 0 ? remedy : ""}`];
}

function ofVariables([first, ...more]: readonly string[], workload: Workload): string[] {
  if (!first) return [];
  return [
    `Commands do not get ${some([first, ...more])}, which may hold a secret. A person can ${secretRemedy(first, workload)}.`,
  ];
}
