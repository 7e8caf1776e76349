import type { VNode } from "preact";
import { printable } from "../../../../core/model/text.ts";
import type { FileChange } from "../../../review/shapes.ts";
import type { InputOf } from "../../protocol.ts";
import { Button } from "../parts/button.tsx";
import { Fold } from "../parts/fold.tsx";
import { LongList } from "../parts/long-list.tsx";
import { Badge, Code } from "../parts/text.tsx";
import { inProject } from "../wording.ts";
import { Diff } from "./diff.tsx";

const DIFFS_OPEN = 5;

interface ChangesProps {
  readonly of: InputOf<"diff">["of"];
  /** Differs whenever the diffs may. */
  readonly version: string;
  readonly changes: readonly FileChange[];
  readonly project: string;
  readonly onUndo?: (path: string) => void;
}

/** Every changed entry. A diff is fetched when it is opened, and the first few are open. */
export function Changes({ of, version, changes, project, onUndo }: ChangesProps): VNode {
  const open = changes.filter(({ hasDiff, isFolded }) => hasDiff && !isFolded).slice(0, DIFFS_OPEN);
  function row(change: FileChange): VNode {
    const { kind, path, note, hasDiff, isConflict } = change;
    const name = inProject(path, project);
    const headline = (
      <>
        <Badge word={kind} />
        <span class="grow">
          <Code text={name} />
        </span>
        {note && <span class="muted aside">{printable(note)}</span>}
        {isConflict && <span class="stake aside">Changed by somebody else too</span>}
      </>
    );
    const diff = (): VNode => <Diff version={version} of={of} path={path} />;
    return (
      <div class={onUndo && "with-button"}>
        {hasDiff ? (
          <Fold summary={headline} startsOpen={open.includes(change)} content={diff} />
        ) : (
          <div class="line">{headline}</div>
        )}
        {onUndo && <Button label="Undo…" about={printable(name)} look="small" onPress={() => onUndo(path)} />}
      </div>
    );
  }
  return <LongList items={changes} row={row} keyOf={({ path }) => path} />;
}
