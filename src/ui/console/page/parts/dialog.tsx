import type { ComponentChildren, VNode } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { Button } from "./button.tsx";

interface DialogProps {
  readonly title: string;
  readonly children: ComponentChildren;
  /** Stands after the button that closes, so that it never has the focus at first. */
  readonly action?: VNode | false;
  readonly isWide?: boolean;
  readonly onClose: () => void;
}

export function Dialog({ title, children, action, isWide, onClose }: DialogProps): VNode {
  const dialog = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => dialog.current?.showModal(), []);
  return (
    <dialog ref={dialog} class={`card ${isWide ? "wide" : ""}`} aria-label={title} onClose={onClose}>
      <h2>{title}</h2>
      <div class="content">{children}</div>
      <div class="buttons">
        <Button label={action ? "Cancel" : "Close"} onPress={() => dialog.current?.close()} />
        {action}
      </div>
    </dialog>
  );
}
