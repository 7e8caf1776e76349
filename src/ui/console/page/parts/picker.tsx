import type { VNode } from "preact";
import { useEffect, useRef } from "preact/hooks";
import { printable } from "../../../../core/model/text.ts";
import { fromNow } from "../../../render/time.ts";
import type { Choice } from "../hooks/use-choice.ts";
import { projectName } from "../wording.ts";
import { Code } from "./text.tsx";

interface Entry {
  readonly title: string;
  readonly tag: string;
  readonly agent: string;
  readonly project: string;
  readonly time: number;
}

const ARROWS: Readonly<Record<string, 1 | -1>> = { ArrowDown: 1, ArrowUp: -1 };

/** The list beside a pane. It is one stop for Tab, and arrows move within it. */
export function Picker<Item>(props: { label: string; choice: Choice<Item>; entryOf: (item: Item) => Entry }): VNode {
  const { items, chosen, isListed, keyOf, choose, move } = props.choice;
  const chosenKey = chosen && keyOf(chosen);
  const list = useRef<HTMLUListElement>(null);
  useEffect(() => {
    const button = list.current?.querySelector<HTMLElement>("[aria-current=true]");
    button?.scrollIntoView({ block: "nearest" });
    if (list.current?.contains(document.activeElement)) button?.focus();
  }, [chosenKey]);

  function onKeyDown(event: KeyboardEvent): void {
    const step = ARROWS[event.key];
    if (!step) return;
    event.preventDefault();
    move(step);
  }

  return (
    <ul ref={list} class="card picker" aria-label={props.label} onKeyDown={onKeyDown}>
      {items.map((item, index) => {
        const { title, tag, agent, project, time } = props.entryOf(item);
        const isChosen = keyOf(item) === chosenKey;
        const isStop = isListed ? isChosen : index === 0;
        return (
          <li key={keyOf(item)}>
            <button type="button" aria-current={isChosen} tabIndex={isStop ? 0 : -1} onClick={() => choose(item)}>
              <Code text={title} />
              <span class="badge plain">{tag}</span>
              <span class="muted">
                {projectName(project)} · {printable(agent)} · {fromNow(time)}
              </span>
            </button>
          </li>
        );
      })}
      {items.length === 0 && <li class="more muted">Nothing else is left.</li>}
    </ul>
  );
}
