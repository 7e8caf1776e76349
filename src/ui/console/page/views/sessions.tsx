import type { VNode } from "preact";
import { printable } from "../../../../core/model/text.ts";
import { fromNow } from "../../../render/time.ts";
import type { SessionSummary } from "../../../review/shapes.ts";
import { changeParams, linkTo, numberIn } from "../address.ts";
import { useAnswer } from "../hooks/use-answer.ts";
import { Button } from "../parts/button.tsx";
import { Empty, Failure, Heading, Notice } from "../parts/messages.tsx";
import { Select } from "../parts/select.tsx";
import { counted, projectName, spanOf } from "../wording.ts";
import { Session } from "./session.tsx";
import type { ViewProps } from "./view.ts";

const REFRESH_MS = 1000;
const FIRST_COUNT = 50;

export function Sessions(props: ViewProps): VNode {
  const { project, session } = props.params;
  if (project === undefined || session === undefined) return <SessionList {...props} />;
  return <Session key={`${project}\0${session}`} name={{ project, session }} params={props.params} />;
}

function SessionList({ params, overview: { waiting } }: ViewProps): VNode {
  const count = numberIn(params.count) || FIRST_COUNT;
  const { value: list, error } = useAnswer("sessions", { project: params.project, count }, REFRESH_MS);
  const sessions = list?.sessions ?? [];
  const review = (
    <a class="button" href={linkTo("approvals")}>
      Review
    </a>
  );
  return (
    <>
      <div class="title-bar">
        <Heading title="Sessions">What each agent changed, what went wrong, and the way back.</Heading>
        <Select
          label="Project"
          none="All projects"
          value={params.project}
          options={list?.projects ?? []}
          onChange={(project) => changeParams({ project, count: undefined })}
        />
      </div>
      <Failure message={error?.message} />
      {waiting.length > 0 && (
        <Notice tone="wary" action={review}>
          <b>{counted(waiting.length, "request")}</b> {waiting.length === 1 ? "waits" : "wait"} for your answer.
        </Notice>
      )}
      {[...new Set(sessions.map(({ project }) => project))].map((project) => (
        <section key={project} aria-label={printable(project)}>
          <h2 class="section">
            {projectName(project)} <span class="muted">{printable(project)}</span>
          </h2>
          <ul class="card rows">
            {sessions.map((each) => each.project === project && <SessionRow key={each.session} {...each} />)}
          </ul>
        </section>
      ))}
      {list?.isReading && <p class="more muted">Reading older records…</p>}
      {list && list.total > sessions.length && (
        <p class="more">
          <Button label="Show older sessions" onPress={() => changeParams({ count: count * 2 }, true)} />
        </p>
      )}
      {list?.total === 0 && !list.isReading && (
        <div class="card">
          <Empty icon="sessions" title="No session yet">
            Run <code>ambit init</code> in a project and start your agent. Its session appears here with its first call.
          </Empty>
        </div>
      )}
    </>
  );
}

function SessionRow(summary: SessionSummary): VNode {
  const { project, session, agents, start, end, calls, changes, refusals, failures, questions } = summary;
  const counts = [
    [changes, "change", "answered"],
    [refusals, "refusal", "bad"],
    [failures, "failure", "broken"],
    [questions, "question", "wary"],
  ] as const;
  return (
    <li>
      <a class="line session" href={linkTo("sessions", { project, session })}>
        <div class="grow">
          <p>
            <b>{printable(agents.join(", "))}</b> <span class="muted">· {fromNow(end)}</span>
          </p>
          <p class="muted target">
            {spanOf(start, end)} · {counted(calls, "call")} · {printable(session)}
          </p>
        </div>
        <p class="counts">
          {counts.map(([count, noun, tone]) => (
            <span key={noun} class={count > 0 ? `badge ${tone}` : "badge none"}>
              {counted(count, noun)}
            </span>
          ))}
        </p>
      </a>
    </li>
  );
}
