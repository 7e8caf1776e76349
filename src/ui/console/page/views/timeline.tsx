import type { VNode } from "preact";
import { useRef, useState } from "preact/hooks";
import { OPERATIONS } from "../../../../core/model/operation.ts";
import { plural } from "../../../../core/model/text.ts";
import { KINDS, MOST_ROWS, type Snapshot, type TimelineQuery } from "../../protocol.ts";
import { useKeys } from "../hooks/use-keys.ts";
import { useTimeline } from "../hooks/use-timeline.ts";
import { Button } from "../parts/button.tsx";
import { Empty, Failure, Heading, Notice } from "../parts/messages.tsx";
import { Select } from "../parts/select.tsx";
import { momentOf } from "../wording.ts";
import { Activity } from "./activity.tsx";
import { RecordRow } from "./record.tsx";
import type { ViewProps } from "./view.ts";

const FIRST_QUERY: TimelineQuery = { period: "24 hours", rows: 100 };

export interface Queried {
  readonly query: TimelineQuery;
  readonly snapshot: Snapshot;
  readonly change: (part: Partial<TimelineQuery>) => void;
}

export function Timeline({ session }: ViewProps): VNode {
  const [query, setQuery] = useState(FIRST_QUERY);
  const [isPaused, setPaused] = useState(false);
  const { snapshot, error } = useTimeline(session, query, isPaused);
  const search = useRef<HTMLInputElement>(null);
  useKeys({ "/": () => search.current?.focus() });

  function change(part: Partial<TimelineQuery>): void {
    setPaused(false);
    setQuery((last) => ({ ...last, rows: FIRST_QUERY.rows, ...part }));
  }

  return (
    <>
      <Heading title="Timeline">Every decision, as it is made.</Heading>
      <Failure message={error} />
      {snapshot && <Activity query={query} snapshot={snapshot} change={change} />}
      <search class="toolbar">
        <input
          ref={search}
          class="grow"
          type="search"
          aria-label="Filter by text"
          placeholder="Filter by path, command, rule or session"
          value={query.text ?? ""}
          onInput={({ currentTarget }) => change({ text: currentTarget.value })}
        />
        <Select
          label="Operation"
          none="Any operation"
          value={query.op}
          options={OPERATIONS}
          onChange={(op) => change({ op })}
        />
        <Select
          label="Result"
          none="Any result"
          value={query.kind}
          options={KINDS}
          onChange={(kind) => change({ kind })}
        />
        {query.until && (
          <Button label={`Before ${momentOf(query.until)} ×`} onPress={() => change({ until: undefined })} />
        )}
        <Button label={isPaused ? "Resume" : "Pause"} shortcut="p" onPress={() => setPaused(!isPaused)} />
      </search>
      {snapshot && <Records query={query} snapshot={snapshot} change={change} />}
    </>
  );
}

function Records({ query, snapshot: { rows, damaged, isReading }, change }: Queried): VNode {
  const showMore = (): void => change({ rows: Math.min(query.rows * 2, MOST_ROWS) });
  return (
    <>
      {damaged > 0 && (
        <Notice tone="wary">
          {plural(damaged, "line")} of the log could not be read. Check it with <code>ambit log verify</code>.
        </Notice>
      )}
      <ul class="card rows records" aria-label="Records">
        {rows.map((row) => (
          <RecordRow key={`${row.record.seq} ${row.record.id}`} row={row} />
        ))}
        {rows.length === 0 && (
          <li>
            {isReading ? <p class="more muted">Reading older records…</p> : <NoRecords query={query} change={change} />}
          </li>
        )}
        {rows.length >= query.rows && (
          <li class="more muted">
            {query.rows < MOST_ROWS ? (
              <Button label="Show more" onPress={showMore} />
            ) : (
              "For older records, choose a bar of the chart."
            )}
          </li>
        )}
      </ul>
    </>
  );
}

function NoRecords({ query, change }: Omit<Queried, "snapshot">): VNode {
  const none = { agent: undefined, op: undefined, kind: undefined, text: undefined, until: undefined };
  return query.agent || query.op || query.kind || query.text || query.until ? (
    <Empty icon="timeline" title="No record passes these filters">
      <Button label="Clear filters" onPress={() => change(none)} />
    </Empty>
  ) : (
    <Empty icon="timeline" title="No call is on record yet">
      Run <code>ambit init</code> in a project and start your agent. Its calls appear here at once.
    </Empty>
  );
}
