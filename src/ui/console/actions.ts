import { Freezer } from "../../core/alerts/freeze.ts";
import { Outbox } from "../../core/alerts/outbox.ts";
import { scopeOf } from "../../core/approvals/narrow-rules.ts";
import { AmbitError } from "../../core/model/errors.ts";
import { shorten } from "../../core/model/text.ts";
import { type Environment, stateFolder } from "../../core/os/places.ts";
import { readStored } from "../../core/state/json-file.ts";
import { latestReportFile } from "../../tools/verify/patrol.ts";
import { REPORT_VERSION, type Report } from "../../tools/verify/reports/report.ts";
import { Review, type Waiting } from "../review/review.ts";
import { Sessions } from "../review/sessions.ts";
import { Undoing } from "../review/undoing.ts";
import type { Workdir } from "./access.ts";
import type { Actions, InputOf, OutputOf, Overview, RequestName, WaitingLine } from "./protocol.ts";
import { remedyOfRecord, tryCall } from "./trying.ts";

const UNDOABLE_LISTED = 200;
const LONGEST_LINE = 300;

export type Handlers = {
  readonly [Name in keyof Actions]: (input: InputOf<Name>, place: Workdir) => OutputOf<Name> | Promise<OutputOf<Name>>;
};

/** All that the page can do. Each goes the same way as the command of the same meaning. */
export function actionsFor(env: Environment): Handlers {
  const state = stateFolder(env);
  const [review, undoing, freezer] = [new Review(env), new Undoing(env), new Freezer(state)];
  const sessions = new Sessions(env);

  async function stillWaiting({ id, time }: RequestName): Promise<string> {
    if ((await review.waiting()).some((each) => each.id === id && each.time === time)) return id;
    throw new AmbitError("This request no longer waits: it was settled elsewhere, or has expired.");
  }

  return {
    overview: async () => ({
      waiting: (await review.waiting()).map(lineOf),
      remembered: review.remembered(),
      forSessions: review.forSessions(),
      frozen: freezer.frozenAgents(),
      undelivered: undeliveredAlerts(state),
    }),
    sessions: (wanted) => sessions.list(wanted),
    session: (name) => sessions.show(name),
    diff: async ({ of, path, from }) =>
      "id" in of ? review.diff(await stillWaiting(of), path, from) : sessions.diff(of, path, from),
    outcome: (name) => review.outcomeOf(name),
    request: async (name) => review.show(await stillWaiting(name)),
    rules: async ({ session, ...name }) =>
      (await review.rulesFor(await stillWaiting(name), { session })).map((rule) => ({
        ...rule,
        scope: scopeOf(rule, session),
      })),
    approve: async ({ id, time, ...options }) => review.approve(await stillWaiting({ id, time }), options),
    reject: async (name) => review.reject(await stillWaiting(name)),
    revoke: ({ id }) => review.revoke(id),
    unfreeze({ agent }) {
      freezer.unfreeze(agent);
      return null;
    },
    undoable: () => undoing.list({ count: UNDOABLE_LISTED }),
    previewUndo: (target) => undoing.preview(target),
    undo: ({ target, ...options }) => undoing.undo(target, options),
    check: (typed, place) => tryCall(typed, place, env),
    remedy: (name, place) => remedyOfRecord(name, place, env),
    report: () => readStored<Report>(latestReportFile(state), REPORT_VERSION) ?? null,
  };
}

function lineOf({ id, time, kind, agent, project, op, target }: Waiting): WaitingLine {
  return { id, time, kind, agent, project, op, target: shorten(target, LONGEST_LINE) };
}

function undeliveredAlerts(state: string): Overview["undelivered"] {
  return Outbox.undelivered(state).map(({ destination, count, problem }) => {
    const kind = "webhook" in destination ? "webhook" : "command" in destination ? "command" : "syslog server";
    return { kind, count, problem };
  });
}
