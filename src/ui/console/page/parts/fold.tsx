import type { ComponentChildren, VNode } from "preact";
import { useState } from "preact/hooks";

interface FoldProps {
  readonly summary: ComponentChildren;
  /** Called only while it is open, since the content may be large. */
  readonly content: () => ComponentChildren;
  readonly startsOpen?: boolean;
}

export function Fold({ summary, content, startsOpen = false }: FoldProps): VNode {
  const [isOpen, setOpen] = useState(startsOpen);
  return (
    <details open={isOpen} onToggle={({ currentTarget }) => setOpen(currentTarget.open)}>
      <summary class="line">{summary}</summary>
      {isOpen && <div>{content()}</div>}
    </details>
  );
}
