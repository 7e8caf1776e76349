import { useEffect, useRef, useState } from "preact/hooks";
import { useKeys } from "./use-keys.ts";

const GLANCE_MS = 500;

export interface Choice<Item> {
  readonly items: readonly Item[];
  /** Stays the same when it has left the list. */
  readonly chosen: Item | undefined;
  readonly isListed: boolean;
  keyOf(item: Item): string;
  choose(item: Item): void;
  move(by: 1 | -1): void;
}

/**
 * The one item of a changing list that keys act on. It begins as `preferred` or the first, and then only a person changes
 * it: not an arrival, a removal or an answer. So no key can land on an item that has moved under it.
 */
export function useChoice<Item>(items: readonly Item[], keyOf: (item: Item) => string, preferred?: Item): Choice<Item> {
  const [picked, choose] = useState<Item | undefined>(undefined);
  const first = useRef<Item | undefined>(undefined);
  first.current ??= preferred ?? items[0];
  const chosen = picked ?? first.current;

  const index = items.findIndex((item) => chosen !== undefined && keyOf(item) === keyOf(chosen));
  const lastIndex = useRef(0);
  if (index >= 0) lastIndex.current = index;

  function move(by: 1 | -1): void {
    const wanted = index >= 0 ? index + by : lastIndex.current + Math.min(by, 0);
    const item = items[Math.max(0, Math.min(wanted, items.length - 1))];
    if (item) choose(item);
  }
  useKeys({ j: () => move(1), k: () => move(-1) });
  return { items, chosen, isListed: index >= 0, keyOf, choose, move };
}

/** False until what `shown` stands for has been on screen for a moment, so that a key typed ahead does not answer it. */
export function useWasSeen(shown: string): boolean {
  const [seen, setSeen] = useState<string | undefined>(undefined);
  useEffect(() => {
    const timer = setTimeout(() => setSeen(shown), GLANCE_MS);
    return () => clearTimeout(timer);
  }, [shown]);
  return seen === shown;
}
