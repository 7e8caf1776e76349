import type { VNode } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";

const PART = 20;
const ROW_PIXELS = 41;
const AHEAD = "1200px";

interface ListProps<Item> {
  readonly items: readonly Item[];
  readonly row: (item: Item, index: number) => VNode;
  /** For a list that changes, so that an open row stays with its item. */
  readonly keyOf?: (item: Item) => string;
}

/** A list of any length. Each part is drawn when it comes near the screen, so all is reached by scrolling. */
export function LongList<Item>(props: ListProps<Item>): VNode {
  const starts = Array.from({ length: Math.ceil(props.items.length / PART) }, (_, index) => index * PART);
  return (
    <div class="long rows">
      {starts.map((start) => (
        <Part key={start} {...props} start={start} />
      ))}
    </div>
  );
}

/** Once drawn, a part stays, with the rows that are open. Far from the screen, it is not brought up to date. */
function Part<Item>({ items, row, keyOf, start }: ListProps<Item> & { start: number }): VNode {
  const [isNear, setNear] = useState(start === 0);
  const list = useRef<HTMLUListElement>(null);
  useLayoutEffect(() => {
    const observer = new IntersectionObserver((seen) => setNear(seen.at(-1)?.isIntersecting ?? false), {
      rootMargin: AHEAD,
    });
    if (list.current) observer.observe(list.current);
    return () => observer.disconnect();
  }, []);

  const own = items.slice(start, start + PART);
  const drawn = useRef<VNode[] | undefined>(undefined);
  if (isNear) drawn.current = own.map((item, at) => <li key={keyOf?.(item) ?? at}>{row(item, start + at)}</li>);
  const height = `${own.length * ROW_PIXELS}px`;
  return (
    <ul ref={list} style={drawn.current ? { containIntrinsicHeight: `auto ${height}` } : { height }}>
      {drawn.current}
    </ul>
  );
}
