import type { VNode } from "preact";
import { MEANINGS } from "../../../../core/model/outcome.ts";
import { printable } from "../../../../core/model/text.ts";
import type { Entry } from "../../../review/shapes.ts";
import { linkTo } from "../address.ts";
import { useAnswer } from "../hooks/use-answer.ts";
import { Effects } from "../parts/effects.tsx";
import { Fold } from "../parts/fold.tsx";
import { Failure } from "../parts/messages.tsx";
import { OutcomeBadge } from "../parts/outcome.tsx";
import { Code, CodeBlock, Facts } from "../parts/text.tsx";
import { briefly, briefMomentOf, projectName } from "../wording.ts";
import { RemedyView } from "./remedy.tsx";

const REMEDY_MS = 3000;

export const keyOfEntry = ({ record }: Entry): string => `${record.seq} ${record.id}`;

/** In a session's own page, a row need not say whose it is. */
export function RecordRow({ entry, isInSession }: { entry: Entry; isInSession?: boolean }): VNode {
  const { time, agent, details } = entry.record;
  const exitCode = entry.ending?.exitCode;
  const headline = (
    <>
      <time class="muted figure" dateTime={time}>
        {briefMomentOf(Date.parse(time))}
      </time>
      <OutcomeBadge outcome={entry.outcome} />
      <span class="target">
        <Code text={briefly(entry.headline, details.project)} />
      </span>
      <span class="whose muted" title={details.project && printable(details.project)}>
        {isInSession
          ? Boolean(exitCode) && `exit ${printable(String(exitCode))}`
          : [printable(agent), details.project && projectName(details.project)].filter(Boolean).join(" · ")}
      </span>
    </>
  );
  return (
    <div class="record">
      <Fold summary={headline} content={() => <RecordDetails entry={entry} isInSession={isInSession} />} />
    </div>
  );
}

function RecordDetails({ entry, isInSession }: { entry: Entry; isInSession?: boolean }): VNode {
  const { record, outcome, ending = {}, request, undoneBy } = entry;
  const { id, time, session, target, rule, result, details } = record;
  const { project, effects = [] } = details;
  const facts = {
    Outcome: MEANINGS[outcome],
    Ended: Object.entries(ending)
      .map(([name, value]) => `${name}: ${JSON.stringify(value)}`)
      .join("\n"),
    Rule: rule,
    [result === "denied" && outcome !== "by-person" ? "Agent was told" : "Reason"]: details.reason,
    Approver: textOf(details.approver),
    "Their reason": textOf(details.approverReason),
    Tool: textOf(details.tool),
    Context: textOf(details.context),
    Project: project,
    Folder: details.cwd === project ? undefined : details.cwd,
    Ran: details.confined && result !== "denied" ? "In the sandbox" : undefined,
    Time: time,
    Session: session,
    Id: id,
    Request: request,
    "Undone by": undoneBy,
  };
  return (
    <div class="body">
      <CodeBlock text={target} />
      {details.input !== undefined && (
        <>
          <h3>Input{details.truncated ? ", as far as it is on record" : ""}</h3>
          <CodeBlock text={textOf(details.input, 2) ?? ""} />
        </>
      )}
      {effects.length > 0 && <Effects effects={effects} />}
      {result === "denied" && outcome !== "by-person" && <RecordRemedy id={id} seq={record.seq} />}
      <Facts facts={Object.entries(facts)} />
      <p class="links">
        {(outcome === "waiting" || outcome === "held") && <a href={linkTo("approvals", { id: request })}>Answer it</a>}
        {project && !isInSession && <a href={linkTo("sessions", { project, session })}>Open its session</a>}
      </p>
    </div>
  );
}

function RecordRemedy(name: { id: string; seq: number }): VNode | null {
  const { value: remedy, error } = useAnswer("remedy", { id: name.id, seq: name.seq }, REMEDY_MS);
  return remedy && !error ? <RemedyView remedy={remedy} /> : <Failure message={error?.message} />;
}

function textOf(value: unknown, indent?: number): string | undefined {
  return typeof value === "string" ? value : JSON.stringify(value, undefined, indent);
}
