import { redactedDetails } from "../audit/encoder.ts";
import { formatRecord, statusOf } from "../audit/format.ts";
import { redact, redactedTarget } from "../audit/redact.ts";
import { messageOf } from "../model/errors.ts";
import type { AuditRecord } from "../model/record.ts";
import { printable, shellQuote, shorten } from "../model/text.ts";
import { DeferredFlush } from "../os/deferred-flush.ts";
import type { Environment } from "../os/places.ts";
import type { AlertEvent, AlertSettings } from "../policy/sections/alerts.ts";
import { hasDesktop, launchNotifier, mayWait } from "./desktop.ts";
import { type FreezeRule, Freezer, type FrozenAgent } from "./freeze.ts";
import { launchCourier } from "./launch.ts";
import type { Notice } from "./notice.ts";
import { type Destination, Outbox } from "./outbox.ts";

export const DEFAULT_EVENTS: readonly AlertEvent[] = ["denied", "frozen", "verify-failed"];
const TEXT_LENGTH = 500;
/** Past this, the input and context are left to the record. */
const PARTICULARS_LENGTH = 4096;
/** Starting a process takes milliseconds, so it waits until the call has been answered. */
const LAUNCH_DELAY_MS = 10;
/** Time for a courier to come up, so that a storm does not start one for each refusal. */
const RELAUNCH_DELAY_MS = 1000;
/** Long enough that a storm of requests starts few processes before the first has claimed its name. */
const NOTIFIER_DELAY_MS = 250;
const DRAIN_MS = 1500;
const POLL_MS = 20;

/** Raises alerts for administrators. A call only appends to an outbox on disk, and the courier process delivers it. */
export class Alerts {
  readonly #stateFolder: string;
  readonly #settings: AlertSettings;
  readonly #freezeRules: readonly FreezeRule[];
  readonly #freezer: Freezer;
  readonly #courier: DeferredFlush;
  /** Missing where there is no desktop, or the policy turns it off. */
  readonly #notifier: DeferredFlush | undefined;
  readonly #posted = new Set<string>();
  #launched = 0;

  constructor(stateFolder: string, settings: AlertSettings = [], env: Environment = process.env) {
    this.#stateFolder = stateFolder;
    this.#settings = settings;
    this.#freezeRules = settings.flatMap((alert) => alert.freeze ?? []);
    this.#freezer = new Freezer(stateFolder);
    this.#courier = new DeferredFlush(() => {
      this.#launched = Date.now();
      orWarn(() => launchCourier(stateFolder, env));
    });
    const isWanted = settings.findLast(({ desktop }) => desktop !== undefined)?.desktop ?? true;
    if (isWanted && hasDesktop(env))
      this.#notifier = new DeferredFlush(() => orWarn(() => launchNotifier(stateFolder, env)));
    if (settings.length > 0) orWarn(() => this.#resumeDelivery());
  }

  /** Called with every audit record. Never throws. */
  notify(record: AuditRecord): void {
    if (this.#notifier && mayWait(record)) this.#notifier.schedule(NOTIFIER_DELAY_MS);
    if (this.#settings.length === 0) return;
    const event = statusOf(record);
    if (event === "allowed" || event === "outcome") return;
    orWarn(() => this.#post(noticeOf(event, record)));
    if (event === "denied" && this.#freezeRules.length > 0) orWarn(() => this.#countRefusal(record.agent));
  }

  /** Raises an alert for an event that is not a call. Never throws. */
  raise(event: AlertEvent, details: Pick<Notice, "text" | "agent" | "project">): void {
    const text = printable(brief(details.text));
    orWarn(() => this.#post({ event, time: new Date().toISOString(), ...details, text }));
  }

  /** A person's freeze holds everywhere, and one after refusals wherever a policy with a `freeze` rule is in force. */
  freezeOf(agents: readonly string[]): FrozenAgent | undefined {
    return this.#freezer.freezesOf(agents).find(({ byPerson }) => byPerson || this.#freezeRules.length > 0);
  }

  /** Leaves undelivered alerts to the courier, without waiting for it. */
  async close(): Promise<void> {
    this.#courier.flush();
    this.#notifier?.flush();
  }

  /** Closes, and gives the courier a moment to try each destination, since in a container it dies with this process. */
  async drain(): Promise<void> {
    await this.close();
    const isUntried = (outbox: Outbox): boolean => this.#posted.has(outbox.name) && outbox.isUntried();
    for (let waited = 0; waited < DRAIN_MS && this.#posted.size > 0; waited += POLL_MS) {
      if (!Outbox.all(this.#stateFolder).some(isUntried)) return;
      await new Promise((resume) => setTimeout(resume, POLL_MS));
    }
  }

  #resumeDelivery(): void {
    if (Outbox.all(this.#stateFolder).length > 0) this.#callCourier();
  }

  #callCourier(): void {
    this.#courier.schedule(Date.now() - this.#launched < RELAUNCH_DELAY_MS ? RELAUNCH_DELAY_MS : LAUNCH_DELAY_MS);
  }

  #countRefusal(agent: string): void {
    const frozen = this.#freezer.countRefusal(agent, this.#freezeRules);
    if (frozen)
      this.raise("frozen", {
        agent,
        text: `${agent} is frozen (${frozen.reason}). Lift it with: ambit unfreeze ${shellQuote(agent)}`,
      });
  }

  #post(notice: Notice): void {
    const wanted = this.#settings.filter(({ on = DEFAULT_EVENTS }) => on.includes(notice.event));
    // Two layers of policy may name the same destination.
    const destinations = new Map(wanted.flatMap(destinationsOf).map((each) => [JSON.stringify(each), each]));
    for (const destination of destinations.values()) {
      this.#posted.add(Outbox.add(this.#stateFolder, destination, notice).name);
      this.#callCourier();
    }
  }
}

function destinationsOf({ webhook, format, secretFile, command, syslog }: AlertSettings[number]): Destination[] {
  return [
    ...(webhook ? [{ webhook, format, secretFile }] : []),
    ...(command ? [{ command }] : []),
    ...(syslog ? [{ syslog }] : []),
  ];
}

function brief(text: string): string {
  return shorten(redact(text), TEXT_LENGTH);
}

function noticeOf(event: AlertEvent, record: AuditRecord): Notice {
  const { id, time, op, result, details } = record;
  const shown = {
    agent: brief(record.agent),
    target: shorten(redactedTarget(record), TEXT_LENGTH),
    rule: brief(record.rule),
  };
  const effects = details.effects?.map((effect) => ({ ...effect, target: brief(effect.target) }));
  const { input, context, approver } = details;
  const particulars = redactedDetails({ input, context, approver });
  const text = formatRecord({ ...record, ...shown, details: { ...details, effects, ...particulars } });
  const isShort = JSON.stringify(particulars).length <= PARTICULARS_LENGTH;
  const reason = details.reason && brief(details.reason);
  return { event, time, text, id, op, result, ...shown, project: details.project, reason, ...(isShort && particulars) };
}

/** The call is already recorded, so a failure to alert must not change its result. */
function orWarn(work: () => void): void {
  try {
    work();
  } catch (error) {
    process.emitWarning(`An alert could not be queued: ${messageOf(error)}`, "AmbitWarning");
  }
}
