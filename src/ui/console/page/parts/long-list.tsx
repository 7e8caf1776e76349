import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { Button } from "./button.tsx";

const STEP = 100;

/** Draws a list a part at a time, and says how much is left. */
export function LongList<Item>({
  items,
  row,
}: {
  items: readonly Item[];
  row: (item: Item, index: number) => VNode;
}): VNode {
  const [shown, setShown] = useState(STEP);
  return (
    <ul class="rows">
      {items.slice(0, shown).map((item, index) => (
        <li key={index}>{row(item, index)}</li>
      ))}
      {items.length > shown && (
        <li class="more">
          <Button
            label={`Show more (${(items.length - shown).toLocaleString()} left)`}
            onPress={() => setShown(shown * 4)}
          />
        </li>
      )}
    </ul>
  );
}
