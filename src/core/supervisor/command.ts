import { closeSync } from "node:fs";
import { PathFilter } from "../decide/path-filter.ts";
import type { Effect } from "../model/effect.ts";
import { messageOf, unlessThrown } from "../model/errors.ts";
import type { Grant } from "../model/gate.ts";
import type { Want } from "../model/want.ts";
import { reachableEntry } from "../os/entries.ts";
import { checked } from "../os/native.ts";
import { filesOpenForWriting } from "../os/open-files.ts";
import { descriptorPath } from "../os/pinned.ts";
import { newRecordId } from "../state/ids.ts";
import { ChangeLog } from "../undo/change-log.ts";
import type { CallLabel } from "../undo/kept.ts";
import type { Caller } from "./caller.ts";
import { Changes } from "./changes.ts";
import { Deletes } from "./deletes.ts";
import { Drafts } from "./drafts.ts";
import { HookSetup } from "./hook-setup.ts";
import { failure, inodeAt } from "./kernel/libc.ts";
import { borrowInput } from "./launcher/borrow.ts";
import type { Project } from "./projects.ts";
import type { Destination, OpenedDotenv, Order, Report, Route, Router } from "./protocol.ts";
import { Rules } from "./rules.ts";
import { Secrets } from "./secrets.ts";
import { Postponed } from "./stopped-call.ts";
import { Wants } from "./wants.ts";

/** The session, as one command sees it. */
export interface Owner {
  ask(effects: readonly Effect[]): Promise<readonly Grant[]>;
  note(text: string): void;
  opened(file: OpenedDotenv): void;
  want(want: Want): void;
  report(report: Report): void;
}

/** The sooner a closed file's state is logged, the less likely a person's save is taken for the command's. */
const [SOONEST_LOOK_MS, LATEST_LOOK_MS] = [4, 500];
/** Checking for closed files takes at most this share of the supervisor's time. */
const LOOKING_SHARE = 1 / 30;
/** A background job's changes are grouped, for undo and the audit trail, into periods of this length. */
const STRETCH_MS = 60_000;
/** An immediate retry gets the same answer, and a program that is refused endlessly cannot flood the log. */
const [ANSWER_HOLDS_MS, MOST_QUESTIONS_A_MINUTE] = [2000, 40];

/** One supervised command. During a call it is judged when the call ends; otherwise it is a background job. */
export class SupervisedCommand {
  readonly order: Order;
  readonly project: Project;
  readonly rules: Rules;
  readonly deletes: Deletes;
  readonly secrets: Secrets;
  readonly hooks = new HookSetup(this);
  readonly wants: Wants;
  readonly drafts = new Drafts(this);
  /** The files that it opened with `O_TMPFILE`, by identity. */
  readonly unnamedFiles = new Set<string>();
  changes: Changes;
  grants: readonly Grant[];
  isInCall = false;
  readonly #owner: Owner & { readonly route: Router };
  readonly #answers = new Map<string, number | Promise<void>>();
  readonly #noted = new Set<string>();
  /** The sandbox's own `/proc`, which lists its processes. */
  #proc: number | undefined;
  #input: number | undefined;
  #look: { readonly timer: NodeJS.Timeout; readonly isSoon: boolean } | undefined;
  /** Earlier calls that left a file open. What is written to it until it is closed is still their work. */
  #unfinished: Changes[] = [];
  #shortestPause = SOONEST_LOOK_MS;
  #stretch: NodeJS.Timeout | undefined;

  constructor(order: Order, project: Project, owner: Owner & { readonly route: Router }) {
    this.order = order;
    this.project = project;
    this.#owner = owner;
    this.grants = order.grants;
    this.rules = new Rules(this, project.policy);
    this.deletes = new Deletes(this, project.policy);
    this.secrets = new Secrets(this, new PathFilter(project.policy, order.reading), owner);
    this.wants = new Wants(this, owner.want);
    this.changes = this.#newChanges();
    if (order.input !== undefined) this.#input = borrowInput(process.ppid, order.input);
  }

  /** The caller closes it. */
  takeInput(): number | undefined {
    const input = this.#input;
    this.#input = undefined;
    return input;
  }

  /** False after the first time. */
  arrive(caller: Caller): boolean {
    if (this.#proc !== undefined) return false;
    this.#proc = checked(caller.open("root/proc"));
    return true;
  }

  /** Each command mounts a `/proc` of its own, which is held open here so that no other mount gets its id. */
  hasProcMount(mount: number | undefined): boolean {
    return this.#proc !== undefined && inodeAt(this.#proc, "")?.mount === mount;
  }

  async route(to: Destination): Promise<Route> {
    const route = await this.#owner.route(to).catch(
      (error): Route => ({
        error: "ECONNREFUSED",
        note: `A connection was refused because it could not be decided: ${messageOf(error)}`,
      }),
    );
    if ("note" in route && route.note) this.note(route.note);
    return route;
  }

  begin(label: CallLabel, grants: readonly Grant[]): void {
    this.project.created.catchUp();
    if (!this.isInCall) this.endStretch(label);
    this.grants = [...this.grants, ...grants];
    this.isInCall = true;
    this.#tellAgain();
  }

  settle(): Report {
    const report = this.#finish();
    [this.isInCall, this.grants] = [false, this.order.jobGrants];
    return report;
  }

  renew(label: CallLabel, grants: readonly Grant[]): void {
    this.project.created.catchUp();
    this.endStretch(label);
    this.grants = [...this.order.jobGrants, ...grants];
    this.#tellAgain();
  }

  #tellAgain(): void {
    this.#noted.clear();
    this.wants.forgetTold();
  }

  /** A launched agent's tool saves an approved file through a temp file, and first makes the folders above it. */
  servesApprovedWrite(path: string, isFolder: boolean): boolean {
    const serves = ({ op, target }: Grant): boolean =>
      op === "write" &&
      (isFolder ? target.startsWith(`${path}/`) && !reachableEntry(path) : path.startsWith(`${target}.tmp.`));
    return this.order.agentFolders !== undefined && this.grants.some(serves);
  }

  /** Closes the undo record of what a job has done so far. */
  endStretch(next?: CallLabel): void {
    const report = this.#finish(next);
    if (report.changed.length > 0) this.#owner.report(report);
  }

  close(): void {
    this.endStretch();
    clearTimeout(this.#look?.timer);
    clearTimeout(this.#stretch);
    unlessThrown(() => this.#settleUnfinished(() => new Set()));
    for (const descriptor of [this.#proc, this.takeInput()]) if (descriptor !== undefined) closeSync(descriptor);
  }

  note(text: string): void {
    if (this.#noted.size < MOST_QUESTIONS_A_MINUTE && this.#noted.size < this.#noted.add(text).size)
      this.#owner.note(text);
  }

  /** For a change that is not yet allowed. The system call waits for the pipeline's answer, or fails. */
  ask(effects: readonly Effect[]): never {
    const question = this.question(effects);
    throw question ? new Postponed(question) : failure("EACCES");
  }

  /** `undefined` if it has been answered. */
  question(effects: readonly Effect[]): Promise<void> | undefined {
    const [key, now] = [JSON.stringify(effects), performance.now()];
    for (const [old, time] of this.#answers)
      if (typeof time === "number" && now - time > 60_000) this.#answers.delete(old);
    const known = this.#answers.get(key);
    if (typeof known === "object") return known;
    if (known !== undefined && now - known < ANSWER_HOLDS_MS) return undefined;
    if (this.#answers.size >= MOST_QUESTIONS_A_MINUTE)
      return void this.note("Many more changes were refused, and are not listed or recorded one by one.");
    const answered = this.#owner
      .ask(effects)
      .catch((error) => {
        this.note(`A change was refused because it could not be decided: ${messageOf(error)}`);
        return [];
      })
      .then((grants) => {
        this.grants = [...this.grants, ...grants];
        this.#answers.set(key, performance.now());
      });
    this.#answers.set(key, answered);
    return answered;
  }

  /** Searches twice: one search misses a descriptor that moves meanwhile, as each redirection of a shell does. */
  filesOpenForWriting(): ReadonlySet<string> {
    if (this.#proc === undefined) return new Set();
    const proc = descriptorPath(this.#proc);
    return new Set([...filesOpenForWriting(proc), ...filesOpenForWriting(proc)]);
  }

  /** Schedules a check for closed files, after a change. */
  lookSoon(): void {
    if (!this.#look?.isSoon) this.#lookIn(this.#shortestPause, true);
    if (!this.isInCall) this.#stretch ??= setTimeout(() => this.endStretch(), STRETCH_MS);
  }

  #lookIn(pause: number, isSoon: boolean): void {
    clearTimeout(this.#look?.timer);
    const timer = setTimeout(() => {
      this.#look = undefined;
      try {
        this.drafts.placeClosed();
        let open: ReadonlySet<string> | undefined;
        const openFiles = (): ReadonlySet<string> => {
          open ??= this.#timedOpenFiles();
          return open;
        };
        const isUnsettled = this.changes.settle(openFiles);
        this.#settleUnfinished(openFiles);
        if ((isUnsettled || this.#unfinished.length > 0 || this.drafts.hasOpen) && !this.#look)
          this.#lookIn(Math.min(2 * pause, LATEST_LOOK_MS), false);
      } catch {
        // The disk is full, which the next change will report.
      }
    }, pause);
    this.#look = { timer, isSoon };
  }

  #settleUnfinished(openFiles: () => ReadonlySet<string>): void {
    this.#unfinished = this.#unfinished.filter((changes) => {
      const isOpen = changes.settle(openFiles);
      changes.log.release();
      return isOpen;
    });
  }

  #timedOpenFiles(): ReadonlySet<string> {
    const start = performance.now();
    const files = this.filesOpenForWriting();
    this.#shortestPause = Math.min(
      Math.max(SOONEST_LOOK_MS, (performance.now() - start) / LOOKING_SHARE),
      LATEST_LOOK_MS,
    );
    return files;
  }

  #finish(next?: CallLabel): Report {
    const deferred = this.drafts.takeDeferred();
    this.secrets.noteMade();
    const { changes, grants } = this;
    for (const timer of [this.#look?.timer, this.#stretch]) clearTimeout(timer);
    this.#look = this.#stretch = undefined;
    this.changes = this.#newChanges(next);
    let [isOpen, lacksFinalState] = [false, false];
    try {
      if (deferred.length > 0) changes.log.open();
      isOpen = changes.settleAll(() => this.filesOpenForWriting());
      changes.log.complete();
    } catch {
      // With the disk full, the old versions are in the log all the same.
      lacksFinalState = true;
    }
    const summary = changes.summary();
    const mayBeTakenBack = deferred.length + summary.provisional.length > 0;
    const id = changes.log.close(mayBeTakenBack);
    // A call that only created entries has no loss to be judged.
    const undoId = mayBeTakenBack || changes.log.hasVersions ? id : undefined;
    if (isOpen && id) this.#unfinished.push(changes);
    if (this.#unfinished.length > 0) this.#lookIn(this.#shortestPause, true);
    return { undoId, ...summary, deferred, grants, lacksFinalState };
  }

  #newChanges(label: CallLabel = { ...this.order.label, id: newRecordId() }): Changes {
    return new Changes(this.project, new ChangeLog(this.project.undo, label), () => this.lookSoon());
  }
}
