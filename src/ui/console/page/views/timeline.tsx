import type { VNode } from "preact";
import { OPERATIONS } from "../../../../core/model/operation.ts";
import { OUTCOMES } from "../../../../core/model/outcome.ts";
import { plural, printable, shorten } from "../../../../core/model/text.ts";
import type { ActivityQuery, ActivitySnapshot } from "../../../review/shapes.ts";
import { MOST_ROWS } from "../../protocol.ts";
import { changeParams, linkTo, type Params } from "../address.ts";
import { useAnswer } from "../hooks/use-answer.ts";
import { useTimeline } from "../hooks/use-timeline.ts";
import { Button } from "../parts/button.tsx";
import { Empty, Failure, Heading, Notice } from "../parts/messages.tsx";
import { outcomeText } from "../parts/outcome.tsx";
import { Search } from "../parts/search.tsx";
import { Select } from "../parts/select.tsx";
import { spanOf } from "../wording.ts";
import { Activity } from "./activity.tsx";
import { keyOfEntry, RecordRow } from "./record.tsx";
import { FILTERS, filterBy, queryOf } from "./timeline-query.ts";
import type { ViewProps } from "./view.ts";

const PROJECTS_MS = 5000;

export function Timeline({ params }: ViewProps): VNode {
  const query = queryOf(params);
  const { snapshot, error } = useTimeline(query);
  return (
    <>
      <Heading title="Timeline">Every decision, and what has become of it.</Heading>
      <Failure message={error} />
      {snapshot && <Activity params={params} query={query} snapshot={snapshot} />}
      <Filters query={query} newest={snapshot?.rows[0]?.record.seq} />
      {snapshot && <Records params={params} query={query} snapshot={snapshot} />}
    </>
  );
}

function Filters({ query, newest = 0 }: { query: ActivityQuery; newest: number | undefined }): VNode {
  const { text, project, op, outcomes, session, since, until, before } = query;
  const projects = useAnswer("sessions", { count: 1 }, PROJECTS_MS).value?.projects ?? [];
  return (
    <search class="toolbar">
      <Search
        label="Filter by text"
        placeholder="Filter by path, command, rule, agent or id"
        value={text}
        onChange={(text, isSameStep) => filterBy({ text }, isSameStep)}
      />
      <Select
        label="Project"
        none="Any project"
        value={project}
        options={projects}
        onChange={(project) => filterBy({ project })}
      />
      <Select
        label="Operation"
        none="Any operation"
        value={op}
        options={OPERATIONS}
        onChange={(op) => filterBy({ op })}
      />
      <Select
        label="Outcome"
        none="Any outcome"
        value={outcomes?.[0]}
        options={OUTCOMES}
        textOf={outcomeText}
        onChange={(outcome) => filterBy({ outcome })}
      />
      {/* A pause is a bound on the list, so its rows stay put while their outcomes stay current. */}
      <Button
        label={before === undefined ? "Pause" : "Resume"}
        shortcut="p"
        onPress={() => changeParams({ before: before === undefined ? newest + 1 : undefined })}
      />
      {session && (
        <Button
          label={`Session ${printable(shorten(session, 16))} ×`}
          onPress={() => filterBy({ session: undefined })}
        />
      )}
      {since !== undefined && until !== undefined && (
        <Button label={`${spanOf(since, until)} ×`} onPress={() => filterBy({ since: undefined, until: undefined })} />
      )}
    </search>
  );
}

function Records({
  params,
  query,
  snapshot,
}: {
  params: Params;
  query: ActivityQuery;
  snapshot: ActivitySnapshot;
}): VNode {
  const { rows, hasMore, damaged, isReading } = snapshot;
  function showOlder(): void {
    changeParams({ before: rows.at(-1)?.record.seq, rows: undefined });
    scrollTo(0, 0);
  }
  return (
    <>
      {damaged > 0 && (
        <Notice tone="wary">
          {plural(damaged, "line")} of the log could not be read. Check it with <code>ambit log verify</code>.
        </Notice>
      )}
      <ul class="card rows records" aria-label="Records">
        {rows.map((entry) => (
          <li key={keyOfEntry(entry)}>
            <RecordRow entry={entry} />
          </li>
        ))}
        {rows.length === 0 && (
          <li>{isReading ? <p class="more muted">Reading older records…</p> : <NoRecords params={params} />}</li>
        )}
        {hasMore && (
          <li key="more" class="more">
            {query.rows < MOST_ROWS ? (
              <Button label="Show more" onPress={() => changeParams({ rows: query.rows * 2 }, true)} />
            ) : (
              <Button label="Older records" onPress={showOlder} />
            )}
          </li>
        )}
      </ul>
    </>
  );
}

function NoRecords({ params }: { params: Params }): VNode {
  return FILTERS.some((name) => params[name]) ? (
    <Empty icon="timeline" title="No record passes these filters">
      <Button label="Clear filters" onPress={() => location.assign(linkTo("timeline", { period: params.period }))} />
    </Empty>
  ) : (
    <Empty icon="timeline" title="No call is on record yet">
      Run <code>ambit init</code> in a project and start your agent. Its calls appear here at once.
    </Empty>
  );
}
