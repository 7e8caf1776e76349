import { Alerts } from "../alerts/alerts.ts";
import { AuditLog } from "../audit/log.ts";
import { noteNamedPolicy } from "../config/named-policies.ts";
import type { Call } from "../model/call.ts";
import type { Decision } from "../model/decision.ts";
import { messageOf, unlessThrown } from "../model/errors.ts";
import { isPathOperation, type Operation } from "../model/operation.ts";
import type { AuditRecord, RecordDetails } from "../model/record.ts";
import { shellQuote } from "../model/text.ts";
import type { Environment } from "../os/places.ts";
import type { Policy } from "../policy/policy.ts";
import type { Freshness, Mask } from "../secrets/mask.ts";
import { newRecordId } from "../state/ids.ts";

/** An audit record, without the fields that the pipeline fills in. */
export type RecordDraft = Pick<AuditRecord, "op" | "target" | "rule" | "result"> & Partial<AuditRecord>;

interface Caller {
  readonly agent: string;
  readonly session: string;
  readonly policy: { readonly project: string };
  readonly appContext?: RecordDetails["context"];
}

export type OnDenied = (record: AuditRecord) => unknown;

/** The target as a person would look for it: a real path, or a whole command. */
export function shownTarget({ op, target, args }: Call, { effects }: Decision): string {
  if (args) return [target, ...args].map(shellQuote).join(" ");
  return isPathOperation(op) ? (effects.find((effect) => effect.op === op)?.target ?? target) : target;
}

/** The details that a record holds about a decision, beyond its verdict. */
export function detailsOf(
  { verdict, effects, confined, reason }: Decision,
  op: Operation,
  target: string,
): RecordDetails {
  const isPlain = effects.length === 1 && effects[0]?.op === op && effects[0].target === target;
  return {
    confined: confined || undefined,
    reason: verdict === "allow" ? undefined : reason,
    effects: isPlain ? undefined : effects,
  };
}

/** Writes records to the audit trail, and notifies alerts and the `onDenied` callback. */
export class Recorder {
  readonly alerts: Alerts;
  readonly #log: AuditLog;
  readonly #onDenied: OnDenied | undefined;
  readonly #mask: (freshness: Freshness) => Mask;
  #beforeFirstRecord: (() => void) | undefined;

  constructor(
    stateFolder: string,
    policy: Policy,
    env: Environment,
    onDenied: OnDenied | undefined,
    mask: (freshness: Freshness) => Mask,
  ) {
    const { settings, project } = policy;
    const expiresOwnOnly = settings.audit.keepDays !== undefined && policy.sharedSettings.audit.keepDays === undefined;
    this.#log = new AuditLog(stateFolder, expiresOwnOnly ? { ...settings.audit, owner: project } : settings.audit);
    this.alerts = new Alerts(stateFolder, settings.alerts, env);
    this.#onDenied = onDenied;
    this.#mask = mask;
    // For `ambit learn` and `replay`. No decision depends on it.
    const { named } = policy;
    if (named) this.#beforeFirstRecord = () => unlessThrown(() => noteNamedPolicy(stateFolder, project, named));
  }

  /** Throws if the trail cannot be written. Alerts go out even then. */
  write({ agent, session, policy, appContext }: Caller, entry: RecordDraft): void {
    const { id = newRecordId(), op, target, rule, result, verdict = result === "denied" ? "deny" : "allow" } = entry;
    const details = { project: policy.project, ...(appContext && { context: appContext }), ...entry.details };
    const isRoutine = result === "allowed" && (isPathOperation(op) || details.outcome !== undefined);
    const mask = this.#mask(isRoutine ? "recent" : "checked");
    const shown = mask.inData({ target, details });
    const time = new Date().toISOString();
    const record = {
      id,
      time,
      agent,
      session: entry.session ?? session,
      op,
      target: shown.target,
      rule,
      verdict,
      result,
      details: shown.details,
    };
    this.#beforeFirstRecord?.();
    this.#beforeFirstRecord = undefined;
    try {
      this.#log.append(record);
    } finally {
      this.alerts.notify(record);
      if (record.result === "denied" && !record.details.pending) this.#tell(record);
    }
  }

  /** For a call that has already run, whose caller must still get its result. The next call is refused. */
  writeOrWarn(caller: Caller, entry: RecordDraft): void {
    try {
      this.write(caller, entry);
    } catch (error) {
      process.emitWarning(messageOf(error), "AmbitWarning");
    }
  }

  async close(): Promise<void> {
    try {
      this.#log.close();
    } finally {
      await this.alerts.close();
    }
  }

  /** Runs after the refusal has reached the caller, so that a slow callback does not delay it. */
  #tell(record: AuditRecord): void {
    const onDenied = this.#onDenied;
    if (!onDenied) return;
    setImmediate(async () => {
      try {
        await onDenied(record);
      } catch (error) {
        process.emitWarning(`onDenied failed: ${messageOf(error)}`, "AmbitWarning");
      }
    });
  }
}
