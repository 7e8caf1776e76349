import type { VNode } from "preact";
import { plural, printable } from "../../../../core/model/text.ts";
import type { FileChange } from "../../../review/shapes.ts";
import { Fold } from "../parts/fold.tsx";
import { LongList } from "../parts/long-list.tsx";
import { Badge, Code, withLines } from "../parts/text.tsx";
import { inProject } from "../wording.ts";

type PreviewedChange = FileChange & { readonly diff?: readonly string[] };

const DIFFS_OPEN = 5;
const LONGEST_OPEN = 400;
const LINE_CLASSES: Readonly<Record<string, string>> = { "+": "good", "-": "bad", "@": "hunk" };

export function Changes({ changes, project }: { changes: readonly PreviewedChange[]; project: string }): VNode {
  const open = changes.filter(({ diff }) => diff && diff.length <= LONGEST_OPEN).slice(0, DIFFS_OPEN);
  return (
    <>
      <h3>{plural(changes.length, "change")} to files</h3>
      <LongList
        items={changes}
        row={(change) => <Change change={change} project={project} isOpen={open.includes(change)} />}
      />
    </>
  );
}

function Change({ change, project, isOpen }: { change: PreviewedChange; project: string; isOpen: boolean }): VNode {
  const { kind, path, note, diff = [] } = change;
  const count = (sign: string): number => diff.filter((line) => line.startsWith(sign)).length;
  const headline = (
    <>
      <Badge word={kind} />
      <span class="grow">
        <Code text={inProject(path, project)} />
      </span>
      {note && <span class="muted">{printable(note)}</span>}
      {diff.length > 0 && (
        <span class="muted figure">
          +{count("+")} −{count("-")}
        </span>
      )}
    </>
  );
  if (diff.length === 0) return <div class="line">{headline}</div>;
  return <Fold summary={headline} startsOpen={isOpen} content={() => <Diff lines={diff} />} />;
}

function Diff({ lines }: { lines: readonly string[] }): VNode {
  return (
    <pre class="diff">
      {lines.map((line, index) => (
        <span key={index} class={LINE_CLASSES[line[0] ?? ""]}>
          {withLines(line)}
        </span>
      ))}
    </pre>
  );
}
