import type { VNode } from "preact";
import { plural, printable } from "../../../../core/model/text.ts";
import type { Row } from "../../protocol.ts";
import { Effects } from "../parts/effects.tsx";
import { Fold } from "../parts/fold.tsx";
import { Badge, Code, CodeBlock, Facts } from "../parts/text.tsx";
import { briefMomentOf, inProject } from "../wording.ts";

export function RecordRow({ row }: { row: Row }): VNode {
  const { time, agent, op, target, details } = row.record;
  const headline = (
    <>
      <time class="muted figure" dateTime={time}>
        {briefMomentOf(Date.parse(time))}
      </time>
      <Badge word={row.status} />
      <span class="agent">{printable(agent)}</span>
      <span class="target">
        <span class="op">{op}</span>{" "}
        <Code text={op === "shell" || op === "spawn" ? target : inProject(target, details.project)} />
        {details.count !== undefined && <span class="muted"> {plural(details.count, "read")}</span>}
      </span>
    </>
  );
  return (
    <li>
      <Fold summary={headline} content={() => <RecordDetails row={row} />} />
    </li>
  );
}

function RecordDetails({ row: { record, outcome } }: { row: Row }): VNode {
  const { id, time, session, target, rule, details } = record;
  const ending = Object.entries(outcome ?? {}).map(([name, value]) => `${name}: ${JSON.stringify(value)}`);
  const facts = {
    Rule: rule,
    Reason: details.reason,
    Outcome: ending.join("\n"),
    Folder: details.cwd ?? details.project,
    Ran: details.confined && record.result !== "denied" ? "In the sandbox" : undefined,
    Time: time,
    Session: session,
    Id: id,
  };
  return (
    <div class="body">
      <CodeBlock text={target} />
      <Facts facts={Object.entries(facts)} />
      {details.effects && details.effects.length > 0 && <Effects effects={details.effects} />}
    </div>
  );
}
