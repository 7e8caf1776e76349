import type { VNode } from "preact";
import type { DecidedEffect } from "../../../../core/model/decision.ts";
import { printable } from "../../../../core/model/text.ts";
import { LongList } from "./long-list.tsx";
import { Badge, Code } from "./text.tsx";

/** Each effect with its verdict, what is at stake, and the rule that decided. */
export function Effects({ effects }: { effects: readonly DecidedEffect[] }): VNode {
  return (
    <LongList
      items={effects}
      row={({ verdict, op, target, source, consequence, reason, rule, outside }, index) => (
        <div class="line effect">
          <Badge word={verdict} />
          <div>
            <p>
              <span class="op">{op}</span> <Code text={target} />
            </p>
            {consequence && <p class="stake">{printable(consequence)}</p>}
            {outside && !consequence && <p class="stake">Runs outside the sandbox</p>}
            {source !== undefined && source !== target && (
              <p class="muted">
                From <Code text={source} />
              </p>
            )}
            {(!reason || reason !== effects[index - 1]?.reason) && <p class="muted">{printable(reason ?? rule)}</p>}
          </div>
        </div>
      )}
    />
  );
}
