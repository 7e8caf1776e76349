import type { VNode } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";

const PART = 50;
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

function Part<Item>({ items, row, keyOf, start }: ListProps<Item> & { start: number }): VNode {
  const [isDrawn, setDrawn] = useState(start === 0);
  const list = useRef<HTMLUListElement>(null);
  useLayoutEffect(() => {
    if (isDrawn || !list.current) return undefined;
    const draw: IntersectionObserverCallback = (seen) => seen.some((each) => each.isIntersecting) && setDrawn(true);
    const observer = new IntersectionObserver(draw, { rootMargin: AHEAD });
    observer.observe(list.current);
    return () => observer.disconnect();
  }, [isDrawn]);

  const own = items.slice(start, start + PART);
  const height = `${own.length * ROW_PIXELS}px`;
  return (
    <ul ref={list} style={isDrawn ? { containIntrinsicHeight: `auto ${height}` } : { height }}>
      {isDrawn && own.map((item, index) => <li key={keyOf?.(item) ?? index}>{row(item, start + index)}</li>)}
    </ul>
  );
}
