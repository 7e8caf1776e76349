import type { VNode } from "preact";
import { printable } from "../../../../core/model/text.ts";
import type { Undoable } from "../../../review/undoing.ts";
import { linkTo } from "../address.ts";
import { useAnswer } from "../hooks/use-answer.ts";
import { useChoice } from "../hooks/use-choice.ts";
import { Empty, Failure, Heading } from "../parts/messages.tsx";
import { Picker } from "../parts/picker.tsx";
import { CodeBlock } from "../parts/text.tsx";
import { briefly, counted, momentOf } from "../wording.ts";
import { useUndo } from "./undoing.tsx";

const REFRESH_MS = 3000;

export function Undo(): VNode {
  const { value: calls, error, reload } = useAnswer("undoable", {}, REFRESH_MS);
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
              title: briefly(summary, project),
              tag: isUndone ? "undone" : unfinished ? "snapshot" : files > 0 ? counted(files, "file") : "new files",
              agent,
              project,
              time,
            })}
          />
          <UndoPane key={choice.chosen.id} call={choice.chosen} onUndone={reload} />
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

function UndoPane({ call, onUndone }: { call: Undoable; onUndone: () => void }): VNode {
  const { id, agent, session, project, time, summary } = call;
  const { files, notice, buttons } = useUndo({ id }, onUndone, "u");
  return (
    <section class="card pane" aria-label="Preview">
      <div class="body">
        <header>
          <h2>A call by {printable(agent)}</h2>
          <p class="muted">
            In {printable(project)} · {momentOf(time)} · id {id} ·{" "}
            <a href={linkTo("sessions", { project, session })}>its session</a>
          </p>
        </header>
        <CodeBlock text={summary} />
        <h3>What an undo does</h3>
        {files}
      </div>
      <footer>
        {notice}
        {buttons && <div class="buttons">{buttons}</div>}
      </footer>
    </section>
  );
}
