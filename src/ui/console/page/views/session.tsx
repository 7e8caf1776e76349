import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { printable } from "../../../../core/model/text.ts";
import type { Entry, SessionName, UndoTarget } from "../../../review/shapes.ts";
import { linkTo, oneOf, type Params } from "../address.ts";
import { useAnswer } from "../hooks/use-answer.ts";
import { Button } from "../parts/button.tsx";
import { Dialog } from "../parts/dialog.tsx";
import { Icon } from "../parts/icon.tsx";
import { Failure, Heading, Notice } from "../parts/messages.tsx";
import { counted, projectName, spanOf } from "../wording.ts";
import { TAB_NAMES, TABS } from "./session-tabs.tsx";
import { useUndo } from "./undoing.tsx";

const REFRESH_MS = 1500;

/** An undo that a person is looking at, and has not yet confirmed. */
export interface Proposal {
  readonly title: string;
  readonly target: UndoTarget;
}

export function Session({ name, params }: { name: SessionName; params: Params }): VNode {
  const { value: detail, error, reload } = useAnswer("session", name, REFRESH_MS);
  const [proposal, propose] = useState<Proposal | undefined>(undefined);
  const tab = oneOf(TAB_NAMES, params.tab) ?? "files";
  const { Content } = TABS[tab];
  const back = (
    <a class="back" href={linkTo("sessions")}>
      <Icon name="back" /> All sessions
    </a>
  );
  if (!detail) {
    return (
      <>
        {back}
        {error ? <Failure message={error.message} /> : <p class="more muted">Reading the session…</p>}
      </>
    );
  }

  const { agents, project, session, start, end, calls, changes, questions } = detail;
  const review = (
    <a class="button" href={linkTo("approvals", { id: firstQuestionOf(detail.troubles) })}>
      Review
    </a>
  );
  return (
    <>
      {back}
      <div class="title-bar">
        <Heading title={`${printable(agents.join(", "))} in ${projectName(project)}`}>
          {spanOf(start, end)} · {printable(project)} · {printable(session)} ·{" "}
          <a href={linkTo("timeline", { ...name })}>{counted(calls, "call")}</a>
        </Heading>
        <Button
          label="Undo the session…"
          disabled={changes === 0 && detail.files.length === 0}
          onPress={() => propose({ title: "Undo the whole session?", target: name })}
        />
      </div>
      <Failure message={error?.message} />
      {questions > 0 && (
        <Notice tone="wary" action={review}>
          <b>{counted(questions, "request")}</b> of this session {questions === 1 ? "waits" : "wait"} for your answer.
        </Notice>
      )}
      <nav class="tabs" aria-label="Parts of the session">
        {TAB_NAMES.map((each) => (
          <a key={each} href={linkTo("sessions", { ...name, tab: each })} aria-current={each === tab || undefined}>
            <b class="figure">{(each === "files" ? changes : detail[each].length).toLocaleString()}</b>{" "}
            {TABS[each].label}
          </a>
        ))}
      </nav>
      {detail[tab].length > 0 ? (
        <Content detail={detail} params={params} propose={propose} />
      ) : (
        <p class="card more muted">{TABS[tab].none}</p>
      )}
      {proposal && <UndoDialog {...proposal} onUndone={reload} onClose={() => propose(undefined)} />}
    </>
  );
}

function firstQuestionOf(troubles: readonly Entry[]): string | undefined {
  return troubles.find(({ outcome }) => outcome === "waiting" || outcome === "held")?.request;
}

function UndoDialog({
  title,
  target,
  onUndone,
  onClose,
}: Proposal & Record<"onUndone" | "onClose", () => void>): VNode {
  const { files, notice, buttons } = useUndo(target, onUndone);
  return (
    <Dialog title={title} isWide action={buttons} onClose={onClose}>
      {notice}
      {files}
    </Dialog>
  );
}
