import { OPERATIONS } from "../../../../core/model/operation.ts";
import { OUTCOMES } from "../../../../core/model/outcome.ts";
import type { ActivityQuery } from "../../../review/shapes.ts";
import { MOST_ROWS } from "../../protocol.ts";
import { changeParams, numberIn, oneOf, type Params } from "../address.ts";

const FIRST_ROWS = 100;

/** The periods that the chart can cover, each as so many bars of so many minutes. */
const CHARTS = {
  "1 hour": { bars: 60, minutes: 1 },
  "24 hours": { bars: 48, minutes: 30 },
  "7 days": { bars: 56, minutes: 180 },
  "30 days": { bars: 60, minutes: 720 },
} as const;
export const PERIODS = Object.keys(CHARTS) as (keyof typeof CHARTS)[];

export const FILTERS = ["text", "agent", "session", "project", "op", "outcome", "since", "until", "before"] as const;

export function periodOf(params: Params): keyof typeof CHARTS {
  return oneOf(PERIODS, params.period) ?? "24 hours";
}

/** What the address asks for. A value that means nothing is left out. */
export function queryOf(params: Params): ActivityQuery {
  const { text, agent, session, project } = params;
  const outcome = oneOf(OUTCOMES, params.outcome);
  const [since, until, before] = [params.since, params.until, params.before].map(numberIn);
  return {
    chart: CHARTS[periodOf(params)],
    rows: Math.min(numberIn(params.rows) || FIRST_ROWS, MOST_ROWS),
    op: oneOf(OPERATIONS, params.op),
    outcomes: outcome && [outcome],
    ...{ text, agent, session, project, since, until, before },
  };
}

/** Another filter starts again from the newest records. */
export function filterBy(
  changed: Partial<Record<(typeof FILTERS)[number], string | number>>,
  isSameStep = false,
): void {
  changeParams({ rows: undefined, before: undefined, ...changed }, isSameStep);
}
