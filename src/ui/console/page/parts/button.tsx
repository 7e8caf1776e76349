import type { VNode } from "preact";
import { useKeys } from "../hooks/use-keys.ts";

interface ButtonProps {
  readonly label: string;
  readonly onPress: () => void;
  /** A key that presses it, whenever a click would. */
  readonly shortcut?: string;
  readonly look?: "primary" | "danger" | "small";
  /** For a screen reader, where many buttons have one label. */
  readonly about?: string;
  readonly disabled?: boolean;
}

export function Button({ label, onPress, shortcut, look, about, disabled = false }: ButtonProps): VNode {
  useKeys(shortcut && !disabled ? { [shortcut]: onPress } : {});
  return (
    <button
      type="button"
      class={`button ${look ?? ""}`}
      // A button that is `disabled` drops the focus.
      aria-disabled={disabled}
      aria-label={about && `${label} ${about}`}
      aria-keyshortcuts={shortcut}
      onClick={() => disabled || onPress()}
    >
      {label}
      {shortcut && (
        <span class="shortcut" aria-hidden="true">
          {shortcut}
        </span>
      )}
    </button>
  );
}
