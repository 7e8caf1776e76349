import type { DecidedEffect } from "../model/decision.ts";
import type { Copies } from "../undo/store.ts";
import type { IntendedChange, Survey } from "../undo/survey.ts";
import type { Context } from "./context.ts";
import type { Decided } from "./decider.ts";

/** Saves the files that one call would destroy. It surveys them once, and again only if the call has waited. */
export class UndoCapture {
  readonly #changes: readonly IntendedChange[];
  readonly #deletes: readonly IntendedChange[];
  readonly #context: Context;
  #survey: Survey | undefined;
  #copies: Copies | undefined;

  private constructor(changes: readonly IntendedChange[], deletes: readonly IntendedChange[], context: Context) {
    this.#deletes = deletes;
    this.#changes = changes;
    this.#context = context;
  }

  /** A confined command's files are saved as it changes them. Its explicit deletes are still measured beforehand. */
  static of({ decision, assessment }: Decided, context: Context): UndoCapture | undefined {
    if (!assessment || decision.verdict === "deny") return undefined;
    const deleted = new Set<string>(
      decision.confined ? assessment.paths.flatMap(({ op, target }) => (op === "delete" ? target : [])) : [],
    );
    const deletes = assessment.files.changes.filter(({ op, path }) => op === "delete" && deleted.has(path));
    return assessment.unwatched.length + deletes.length > 0
      ? new UndoCapture(assessment.unwatched, deletes, context)
      : undefined;
  }

  /** A question about files that undo cannot save, so that none is lost silently. */
  question(): DecidedEffect | undefined {
    const reason =
      this.#surveyed().loss ?? (this.#deletes.length > 0 && this.#context.undo().survey(this.#deletes).loss);
    const all = [...this.#changes, ...this.#deletes];
    const main = reason && (all.find(({ op }) => op === "delete") ?? all[0]);
    return main ? { op: main.op, target: main.path, verdict: "ask", rule: "undo", reason } : undefined;
  }

  /** Drops the survey because the call has waited, and the files may have changed. */
  lookAgain(): void {
    this.#survey = undefined;
  }

  /** Copies large files ahead of `keep`, without stalling the event loop. Mostly there is nothing to wait for. */
  copyAhead(): Promise<void> | undefined {
    const copying = this.#context.undo().copyAhead(this.#surveyed());
    return copying?.then((copies) => {
      this.#copies = copies;
      this.lookAgain();
    });
  }

  keep(id: string, summary: string): void {
    const { agent, session } = this.#context;
    this.#context.undo().keep({ id, agent, session, summary }, this.#surveyed(), this.#copies);
  }

  #surveyed(): Survey {
    this.#survey ??= this.#context.undo().survey(this.#changes);
    return this.#survey;
  }
}

/**
 * Remembers the files that a call creates or rewrites, where only `$CREATED` would let the session delete them. A file
 * that needed approval to be written also needs it to be deleted. Returns their paths.
 */
export function noteCreated({ assessment }: Decided, { policy, created }: Context): string[] {
  if (!assessment || assessment.files.changes.length === 0 || !policy.tracksCreated) return [];
  const { plan, changes } = assessment.files;
  const allows = (op: "write" | "delete", path: string, isFolder: boolean): boolean =>
    policy.path(op, path, isFolder).verdict === "allow";
  const planned = [...plan.entries];
  const made = planned.filter(
    ([path, { isFolder, isNew }]) => isNew && allows("write", path, isFolder) && !allows("delete", path, isFolder),
  );
  const rewritten = changes.filter(({ op, path }) => op === "write" && !plan.entries.has(path) && created.has(path));
  const own = [...made.map(([path]) => path), ...rewritten.map(({ path }) => path)];
  created.disown(planned.filter(([path, { isNew }]) => !isNew && created.has(path)).map(([path]) => path));
  created.expect(own);
  return own;
}
