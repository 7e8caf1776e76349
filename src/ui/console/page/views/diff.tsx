import type { VNode } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import type { InputOf } from "../../protocol.ts";
import { useAnswer } from "../hooks/use-answer.ts";
import { Button } from "../parts/button.tsx";
import { Failure } from "../parts/messages.tsx";
import { withLines } from "../parts/text.tsx";

const LINE_CLASSES: Readonly<Record<string, string>> = { "+": "good", "-": "bad", "@": "hunk" };

interface DiffProps extends InputOf<"diff"> {
  readonly version: string;
  /** The class of the last line of the page before, which this one may continue. */
  readonly classBefore?: string;
}

/** One page of a file's diff, and the pages after it as they are asked for. */
export function Diff({ version, classBefore, ...wanted }: DiffProps): VNode {
  const { value: page, error, reload } = useAnswer("diff", wanted);
  const [showsNext, setShowsNext] = useState(false);
  const first = useRef(version);
  useEffect(() => {
    if (version !== first.current) reload();
  }, [version]);
  if (error) return <Failure message={error.message} />;
  if (!page) return <p class="more muted">Reading…</p>;
  if (page.lines.length === 0) return <p class="line muted">No line differs.</p>;

  let lineClass = classBefore;
  const lines = page.lines.map((line, index) => {
    const continues = line.startsWith(">");
    if (!continues) lineClass = LINE_CLASSES[line[0] ?? ""];
    return (
      <span key={index} class={lineClass}>
        {withLines(continues ? `↳${line.slice(1)}` : line)}
      </span>
    );
  });
  return (
    <>
      <pre class="diff">{lines}</pre>
      {page.next !== undefined &&
        (showsNext ? (
          <Diff {...wanted} from={page.next} version={version} classBefore={lineClass} />
        ) : (
          <p class="more">
            <Button label="The diff goes on: show more" onPress={() => setShowsNext(true)} />
          </p>
        ))}
    </>
  );
}
