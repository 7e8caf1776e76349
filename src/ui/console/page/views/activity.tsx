import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { printable } from "../../../../core/model/text.ts";
import { type Bar, type Counts, KINDS, PERIODS, type TimelineQuery, totalOf } from "../../protocol.ts";
import { Select } from "../parts/select.tsx";
import { momentOf } from "../wording.ts";
import type { Queried } from "./timeline.tsx";

const ARROWS: Readonly<Record<string, number>> = { ArrowLeft: -1, ArrowRight: 1 };

const countsText = (counts: Counts): string =>
  KINDS.map((kind) => `${counts[kind].toLocaleString()} ${kind}`).join(", ");

/** The chart of allowed, asked and denied calls, and the same by agent. */
export function Activity(props: Queried): VNode {
  const { query, snapshot, change } = props;
  return (
    <div class="activity">
      <section class="card body" aria-label="Chart" aria-busy={snapshot.isReading}>
        <div class="totals">
          {KINDS.map((kind) => (
            <p key={kind} class={kind}>
              <b class="figure">{snapshot.bars.reduce((sum, bar) => sum + bar[kind], 0).toLocaleString()}</b> {kind}
            </p>
          ))}
          <span class="grow muted">{snapshot.isReading && "Counting…"}</span>
          <Select
            label="Period of the chart"
            value={query.period}
            options={Object.keys(PERIODS) as TimelineQuery["period"][]}
            onChange={(period = query.period) => change({ period })}
          />
        </div>
        <Bars
          bars={snapshot.bars}
          until={query.until}
          onChoose={({ end }) => change({ until: end === query.until ? undefined : end })}
        />
      </section>
      <Agents {...props} />
    </div>
  );
}

/** One stop for Tab. Arrows move between the bars, and choosing one lists the records up to its end. */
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
  const highest = Math.max(1, ...bars.map(totalOf));
  const caption = (bar: Bar): string => `${momentOf(bar.start)}: ${countsText(bar)}`;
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
        aria-label="Calls over time"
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
            <Shares counts={bar} of={highest} />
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

function Agents({ query: { agent: chosen }, snapshot: { agents }, change }: Queried): VNode {
  const isMissing = chosen !== undefined && !agents.some(({ agent }) => agent === chosen);
  const shown = isMissing ? [{ agent: chosen, allowed: 0, asked: 0, denied: 0 }, ...agents] : agents;
  const highest = Math.max(1, ...shown.map(totalOf));
  return (
    <section class="card agents" aria-label="Agents">
      <h2>Agents</h2>
      {shown.length === 0 && <p class="muted">None in this period.</p>}
      {shown.map(({ agent, ...counts }) => (
        <button
          key={agent}
          type="button"
          class="lane"
          title={countsText(counts)}
          aria-pressed={agent === chosen}
          onClick={() => change({ agent: agent === chosen ? undefined : agent })}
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

function Shares({ counts, of }: { counts: Counts; of: number }): VNode {
  return (
    <>
      {KINDS.filter((kind) => counts[kind] > 0).map((kind) => (
        <span key={kind} class={`share ${kind}`} style={{ flexBasis: `${(100 * counts[kind]) / of}%` }} />
      ))}
    </>
  );
}
