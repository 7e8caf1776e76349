import type { VNode } from "preact";
import type { DecidedEffect } from "../../../../core/model/decision.ts";
import { effectText } from "../../../../core/model/effect-text.ts";
import { LongList } from "./long-list.tsx";
import { Badge, Code } from "./text.tsx";

/** Each effect with its verdict, what is at stake, and the rule that decided. Without `hasReasons`, only its name. */
export function Effects({ effects, hasReasons }: { effects: readonly DecidedEffect[]; hasReasons?: boolean }): VNode {
  const row = (effect: DecidedEffect, index: number): VNode => {
    const { op, target, stake, source, why } = effectText(hasReasons ? effect : { ...effect, reason: undefined });
    const isRepeated = hasReasons && effect.reason !== undefined && effect.reason === effects[index - 1]?.reason;
    return (
      <div class="line effect">
        <Badge word={effect.verdict} />
        <div>
          <p>
            <span class="op">{op}</span> <Code text={target} />
          </p>
          {stake && <p class="stake">{stake}</p>}
          {source && (
            <p class="muted">
              From <Code text={source} />
            </p>
          )}
          {!isRepeated && <p class="muted">{why === "otherwise" ? "No rule names it" : why}</p>}
        </div>
      </div>
    );
  };
  return <LongList items={effects} row={row} />;
}
