import type { ComponentChildren, VNode } from "preact";
import { Icon, type IconName } from "./icon.tsx";
import { withLines } from "./text.tsx";

interface Content {
  readonly children?: ComponentChildren;
}

export function Heading({ title, children }: { title: string } & Content): VNode {
  return (
    <header class="heading">
      <h1>{title}</h1>
      <p>{children}</p>
    </header>
  );
}

/** Says why there is nothing to show, and what would change that. */
export function Empty({ icon, title, children }: { icon: IconName; title: string } & Content): VNode {
  return (
    <div class="empty">
      <Icon name={icon} />
      <h2>{title}</h2>
      <p>{children}</p>
    </div>
  );
}

export function Notice({
  tone,
  action,
  children,
}: { tone: "good" | "wary" | "bad"; action?: ComponentChildren } & Content): VNode {
  return (
    <div class={`notice ${tone}`} role={tone === "bad" ? "alert" : "status"}>
      <Icon name={tone === "good" ? "done" : "warning"} />
      <div>{children}</div>
      {action}
    </div>
  );
}

export function Failure({
  message,
  action,
}: {
  message: string | undefined;
  action?: ComponentChildren;
}): VNode | null {
  return message === undefined ? null : (
    <Notice tone="bad" action={action}>
      {withLines(message)}
    </Notice>
  );
}
