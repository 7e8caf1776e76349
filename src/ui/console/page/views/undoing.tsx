import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { printable } from "../../../../core/model/text.ts";
import type { UndoTarget } from "../../../review/shapes.ts";
import type { UndoOptions, UndoPreview } from "../../../review/undoing.ts";
import type { OutputOf } from "../../protocol.ts";
import { useAction } from "../hooks/use-action.ts";
import { useAnswer } from "../hooks/use-answer.ts";
import { useWasSeen } from "../hooks/use-choice.ts";
import { Button } from "../parts/button.tsx";
import { LongList } from "../parts/long-list.tsx";
import { Failure, Notice } from "../parts/messages.tsx";
import { Badge, Code } from "../parts/text.tsx";
import { counted, inProject } from "../wording.ts";

/** The parts of an undo, for a pane or a dialog to lay out. */
export interface UndoParts {
  readonly preview: UndoPreview | undefined;
  /** What it would do, and afterwards what it has left. */
  readonly files: VNode | undefined;
  readonly notice: VNode;
  readonly buttons: VNode | false;
}

/** The preview is not loaded again unasked, so a press covers the files that the person has read. */
export function useUndo(target: UndoTarget, onEnded: () => void, shortcut?: string): UndoParts {
  const { value: preview, error: unread, reload } = useAnswer("previewUndo", target);
  const [done, setDone] = useState<OutputOf<"undo"> | undefined>(undefined);
  const { run, error, isBusy } = useAction((hasFailed) => (hasFailed ? reload() : onEnded()));
  const disabled = !useWasSeen(preview?.shown ?? "") || isBusy;
  const undo = (newer: UndoOptions["newer"]): void =>
    run(async (server) => setDone(await server.call("undo", { target, newer, shown: preview?.shown })));

  if (done) return { preview, files: <Steps preview={done} isDone />, notice: <Result done={done} />, buttons: false };
  const newer = preview?.steps.filter(({ isNewer }) => isNewer).length ?? 0;
  const buttons = preview !== undefined && preview.steps.length > 0 && (
    <>
      <Button
        label={newer > 0 ? "Undo, but keep newer work" : "Undo"}
        shortcut={shortcut}
        look="primary"
        disabled={disabled}
        onPress={() => undo(newer > 0 ? "keep" : "refuse")}
      />
      {(newer > 0 || preview.loss) && (
        <Button
          label={newer > 0 ? `Undo and overwrite ${counted(newer, "file")}` : "Undo and overwrite"}
          look="danger"
          disabled={disabled}
          onPress={() => undo("overwrite")}
        />
      )}
    </>
  );
  const notice = <Failure message={error ?? unread?.message} />;
  return { preview, files: preview && <Steps preview={preview} />, notice, buttons };
}

function Result({ done: { steps, left, lost } }: { done: UndoPreview }): VNode {
  const sentences = [
    steps.length > 0 ? `Undone: ${counted(steps.length, "step")} taken.` : "Nothing was undone.",
    left.length > 0 && `Left as found: ${counted(left.length, "file")}.`,
    lost.length > 0 && `${counted(lost.length, "file")} could not be restored.`,
  ].filter(Boolean);
  return <Notice tone={steps.length > 0 && sentences.length === 1 ? "good" : "wary"}>{sentences.join(" ")}</Notice>;
}

function Steps({ preview, isDone }: { preview: UndoPreview; isDone?: boolean }): VNode {
  const { call, steps, left, lost, loss } = preview;
  const newerNote = isDone ? "Newer work was overwritten" : "Changed since";
  const lines = [
    ...lost.map((path) => ({ action: "lost", path, warning: "Expired, or its folder is gone" })),
    ...left.map(({ path, why }) => ({ action: "left", path, warning: why })),
    ...steps.map(({ action, path, isNewer }) => ({ action, path, warning: isNewer ? newerNote : "" })),
  ].sort((a, b) => Number(b.warning !== "") - Number(a.warning !== ""));
  if (lines.length === 0) {
    return (
      <p class="muted">
        There is nothing to do: {call.isUndone ? "it has been undone" : "the files are as they were"}.
      </p>
    );
  }
  return (
    <>
      {loss && !isDone && <p class="stake">{printable(loss)}</p>}
      <LongList
        items={lines}
        row={({ action, path, warning }) => (
          <div class="line">
            <Badge word={action} />
            <span class="grow">
              <Code text={inProject(path, call.project)} />
            </span>
            {warning && <span class="stake aside">{printable(warning)}</span>}
          </div>
        )}
      />
    </>
  );
}
