import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { plural, printable } from "../../../../core/model/text.ts";
import type { UndoOptions, UndoPreview } from "../../../review/undoing.ts";
import type { OutputOf } from "../../protocol.ts";
import { useAction } from "../hooks/use-action.ts";
import { useChoice, useWasSeen } from "../hooks/use-choice.ts";
import { useLoaded } from "../hooks/use-loaded.ts";
import { Button } from "../parts/button.tsx";
import { LongList } from "../parts/long-list.tsx";
import { Empty, Failure, Heading, Notice } from "../parts/messages.tsx";
import { Picker } from "../parts/picker.tsx";
import { Badge, Code, CodeBlock, Facts } from "../parts/text.tsx";
import type { Session } from "../session.ts";
import { inProject, momentOf } from "../wording.ts";
import type { ViewProps } from "./view.ts";

const REFRESH_MS = 3000;

interface PaneProps {
  readonly session: Session;
  readonly id: string;
  readonly onUndone: () => void;
}

export function Undo({ session }: ViewProps): VNode {
  const { value: calls, error, reload } = useLoaded(() => session.call("undoable", {}), REFRESH_MS);
  const choice = useChoice(calls ?? [], ({ id }) => id);
  return (
    <>
      <Heading title="Undo">Bring back what a call deleted or overwrote. An undo can itself be undone.</Heading>
      <Failure message={error?.message} />
      {choice.chosen && (
        <div class="split">
          <Picker
            label="Calls that can be undone"
            choice={choice}
            entryOf={({ summary, isUndone, unfinished, files, agent, time, project }) => ({
              title: summary.replaceAll(` ${project}/`, " "),
              tag: isUndone ? "undone" : unfinished ? "snapshot" : files > 0 ? plural(files, "file") : "only new files",
              agent,
              time,
            })}
          />
          <UndoPane key={choice.chosen.id} session={session} id={choice.chosen.id} onUndone={reload} />
        </div>
      )}
      {calls && !choice.chosen && (
        <div class="card">
          <Empty icon="undo" title="Nothing to undo">
            Before an agent deletes or overwrites a file, Ambit keeps the old version. Those calls are listed here.
          </Empty>
        </div>
      )}
    </>
  );
}

function UndoPane(props: PaneProps): VNode {
  const { value: preview, error, reload } = useLoaded(() => props.session.call("previewUndo", { id: props.id }));
  return (
    <section class="card pane" aria-label="Preview" aria-busy={!preview && !error}>
      <div class="body">
        <Failure message={error?.message} />
        {preview && <Steps preview={preview} />}
      </div>
      {preview && preview.steps.length > 0 && <UndoButtons {...props} preview={preview} onFailed={reload} />}
    </section>
  );
}

function Steps({ preview: { call, steps, lost } }: { preview: UndoPreview }): VNode {
  const lines = [
    ...lost.map((path) => ({ action: "lost", path, warning: "Expired, or its folder is gone" })),
    ...steps.map(({ action, path, isNewer }) => ({ action, path, warning: isNewer && "Changed since the call" })),
  ].sort((a, b) => Number(Boolean(b.warning)) - Number(Boolean(a.warning)));
  return (
    <>
      <h2>A call by {printable(call.agent)}</h2>
      <CodeBlock text={call.summary} />
      <Facts
        facts={[
          ["Project", call.project],
          ["Time", momentOf(call.time)],
          ["Id", call.id],
        ]}
      />
      <h3>What an undo does</h3>
      {lines.length === 0 ? (
        <p class="muted">
          Nothing: {call.isUndone ? "this call has been undone." : "the files are as the call found them."}
        </p>
      ) : (
        <LongList
          items={lines}
          row={({ action, path, warning }) => (
            <div class="line">
              <Badge word={action} />
              <span class="grow">
                <Code text={inProject(path, call.project)} />
              </span>
              {warning && <span class="stake">{warning}</span>}
            </div>
          )}
        />
      )}
    </>
  );
}

function UndoButtons({
  session,
  id,
  onUndone,
  onFailed,
  preview,
}: PaneProps & { preview: UndoPreview; onFailed: () => void }): VNode {
  const [done, setDone] = useState<OutputOf<"undo"> | undefined>(undefined);
  const { run, error, canForce, isBusy } = useAction(onFailed);
  const disabled = !useWasSeen() || isBusy;
  const undo = (newer: UndoOptions["newer"]): void =>
    run(() => session.call("undo", { id, newer }).then(setDone).then(onUndone));

  if (done) {
    const lost = done.lost.length > 0 ? ` ${plural(done.lost.length, "file")} could not be restored.` : "";
    return (
      <footer>
        <Notice tone={done.id && !lost ? "good" : "wary"}>
          {done.id ? `Undone: ${plural(done.steps.length, "step")} taken.` : "There was nothing to restore."}
          {lost}
        </Notice>
      </footer>
    );
  }
  const hasNewer = preview.steps.some(({ isNewer }) => isNewer);
  return (
    <footer>
      <Failure message={error} />
      <div class="buttons">
        <Button
          label={hasNewer ? "Undo, but keep newer work" : "Undo"}
          shortcut="u"
          look="primary"
          disabled={disabled}
          onPress={() => undo(hasNewer ? "keep" : "refuse")}
        />
        {(hasNewer || canForce) && (
          <Button label="Undo and overwrite" look="danger" disabled={disabled} onPress={() => undo("overwrite")} />
        )}
      </div>
    </footer>
  );
}
