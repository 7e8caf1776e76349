import type { VNode } from "preact";
import { printable } from "../../../../core/model/text.ts";
import type { Edit, Remedy } from "../../../../tools/insight/remedy/remedy.ts";
import { LongList } from "../parts/long-list.tsx";
import { Notice } from "../parts/messages.tsx";
import { Code, CodeBlock, Prose } from "../parts/text.tsx";

/** What would allow a call, or why nothing can. */
export function RemedyView({ remedy }: { remedy: Remedy }): VNode {
  if (remedy.kind === "allowed") return <Notice tone="good">The policy now allows this call.</Notice>;
  if (remedy.kind === "impossible") {
    return (
      <section class="remedy" aria-label="Remedy">
        <h3>No added line can allow it</h3>
        <LongList
          items={remedy.obstacles}
          row={({ op, target, why }) => (
            <div class="line stacked">
              <p>
                <span class="op">{op}</span> <Code text={target} />
              </p>
              <p>
                <Prose text={why} />
              </p>
            </div>
          )}
        />
      </section>
    );
  }
  const { edits, trust } = remedy;
  return (
    <section class="remedy" aria-label="Remedy">
      <h3>To allow it</h3>
      {edits.map((edit) => (
        <EditView key={edit.file} {...edit} />
      ))}
      {trust && (
        <p>
          {edits.length > 0 ? "Then run " : `${printable(trust)} allows it, but is not trusted as it now is. Run `}
          <code>ambit trust</code> in the project: until then, no new grant is in force.
        </p>
      )}
    </section>
  );
}

function EditView({ file, isNew, yaml, reach }: Edit): VNode {
  return (
    <>
      {file === undefined ? (
        <p>Add this to the policy that your program gives in code:</p>
      ) : (
        <p>
          {isNew ? "Write this to " : "Add this to "} <Code text={file} />
          {isNew ? ":" : ", under the keys that it has already:"}
        </p>
      )}
      <CodeBlock text={yaml} />
      {reach.length > 0 && (
        <p class="muted">
          <Prose text={reach.join(" ")} />
        </p>
      )}
    </>
  );
}
