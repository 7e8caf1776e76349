import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { MEANINGS, OUTCOMES, type OutcomeCounts } from "../../../../core/model/outcome.ts";
import { printable } from "../../../../core/model/text.ts";
import type { ActivityQuery, ActivitySnapshot, Bar } from "../../../review/shapes.ts";
import { changeParams, type Params } from "../address.ts";
import { outcomeText, TONE_OF, TONES, totalOf } from "../parts/outcome.tsx";
import { Select } from "../parts/select.tsx";
import { momentOf } from "../wording.ts";
import { filterBy, PERIODS, periodOf } from "./timeline-query.ts";

const ARROWS: Readonly<Record<string, number>> = { ArrowLeft: -1, ArrowRight: 1 };

interface ActivityProps {
  readonly params: Params;
  readonly query: ActivityQuery;
  readonly snapshot: ActivitySnapshot;
}

function countsText(counts: OutcomeCounts): string {
  const parts = OUTCOMES.flatMap((each) =>
    counts[each] ? `${counts[each].toLocaleString()} ${outcomeText(each)}` : [],
  );
  return parts.join(", ") || "no record";
}

/** The records of a period by outcome, over time and by agent. */
export function Activity(props: ActivityProps): VNode {
  const { params, query, snapshot } = props;
  const choose = ({ start, end }: Bar): void =>
    filterBy(end === query.until ? { since: undefined, until: undefined } : { since: start, until: end });
  return (
    <div class="activity">
      <section class="card body" aria-label="Chart" aria-busy={snapshot.isReading}>
        <div class="chart-head">
          <Totals {...props} />
          <Select
            label="Period of the chart"
            value={periodOf(params)}
            options={PERIODS}
            onChange={(period) => changeParams({ period })}
          />
        </div>
        <Bars bars={snapshot.bars} until={query.until} onChoose={choose} />
      </section>
      <Agents {...props} />
    </div>
  );
}

/** Each total is that of the list which pressing it gives. */
function Totals({ query, snapshot: { bars, isReading } }: ActivityProps): VNode {
  const [chosen] = query.outcomes ?? [];
  const totals = OUTCOMES.map((outcome) => ({
    outcome,
    total: bars.reduce((sum, { counts }) => sum + (counts[outcome] ?? 0), 0),
  })).filter(({ outcome, total }) => total > 0 || outcome === (chosen ?? "allowed"));
  return (
    <div class="totals grow">
      {totals.map(({ outcome, total }) => (
        <button
          key={outcome}
          type="button"
          class={`total ${TONE_OF[outcome]}`}
          title={MEANINGS[outcome]}
          aria-pressed={outcome === chosen}
          onClick={() => filterBy({ outcome: outcome === chosen ? undefined : outcome })}
        >
          <b class="figure">{total.toLocaleString()}</b> {outcomeText(outcome)}
        </button>
      ))}
      {isReading && <span class="muted">Counting…</span>}
    </div>
  );
}

/** One stop for Tab. Arrows move between the bars, and choosing one lists its records. */
function Bars({
  bars,
  until,
  onChoose,
}: {
  bars: readonly Bar[];
  until?: number;
  onChoose: (bar: Bar) => void;
}): VNode {
  const [pointed, setPointed] = useState<number | undefined>(undefined);
  const highest = Math.max(1, ...bars.map(({ counts }) => totalOf(counts)));
  const caption = (bar: Bar): string => `${momentOf(bar.start)}: ${countsText(bar.counts)}`;
  const [first] = bars;
  const pointedBar = pointed === undefined ? undefined : bars[pointed];

  function onKeyDown({ key, currentTarget }: KeyboardEvent & { currentTarget: HTMLElement }): void {
    const step = ARROWS[key];
    if (step) currentTarget.querySelectorAll("button")[(pointed ?? 0) + step]?.focus();
  }

  return (
    <div>
      <div
        class="bars"
        role="toolbar"
        aria-label="Records over time"
        onKeyDown={onKeyDown}
        onPointerLeave={() => setPointed(undefined)}
      >
        {bars.map((bar, index) => (
          <button
            key={bar.start}
            type="button"
            aria-label={caption(bar)}
            aria-pressed={bar.end === until}
            tabIndex={index === (pointed ?? bars.length - 1) ? 0 : -1}
            onFocus={() => setPointed(index)}
            onPointerEnter={() => setPointed(index)}
            onClick={() => onChoose(bar)}
          >
            <Shares counts={bar.counts} of={highest} />
          </button>
        ))}
      </div>
      <p class="axis muted figure" aria-hidden="true">
        <span>{pointedBar ? caption(pointedBar) : first && momentOf(first.start)}</span>
        <span>now</span>
      </p>
    </div>
  );
}

function Agents({ query: { agent: chosen }, snapshot: { agents } }: ActivityProps): VNode {
  const isMissing = chosen !== undefined && !agents.some(({ agent }) => agent === chosen);
  const shown = isMissing ? [{ agent: chosen, counts: {} }, ...agents] : agents;
  const highest = Math.max(1, ...shown.map(({ counts }) => totalOf(counts)));
  return (
    <section class="card agents" aria-label="Agents">
      <h2>Agents</h2>
      {shown.length === 0 && <p class="muted">None in this period.</p>}
      {shown.map(({ agent, counts }) => (
        <button
          key={agent}
          type="button"
          class="lane"
          title={countsText(counts)}
          aria-pressed={agent === chosen}
          onClick={() => filterBy({ agent: agent === chosen ? undefined : agent })}
        >
          <span class="agent">{printable(agent)}</span>
          <span class="muted figure">{totalOf(counts).toLocaleString()}</span>
          <span class="meter">
            <Shares counts={counts} of={highest} />
          </span>
        </button>
      ))}
    </section>
  );
}

function Shares({ counts, of }: { counts: OutcomeCounts; of: number }): VNode {
  const shares = TONES.map((tone) => {
    const outcomes = OUTCOMES.filter((outcome) => TONE_OF[outcome] === tone);
    const share = totalOf(counts, outcomes) / of;
    return share > 0 && <span key={tone} class={`share ${tone}`} style={{ flexBasis: `${100 * share}%` }} />;
  });
  return <>{shares}</>;
}
