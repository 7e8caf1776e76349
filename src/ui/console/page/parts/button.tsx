import type { VNode } from "preact";
import { useKeys } from "../hooks/use-keys.ts";

interface ButtonProps {
  readonly label: string;
  readonly onPress: () => void;
  /** A key that presses it, whenever a click would. */
  readonly shortcut?: string;
  readonly look?: "primary" | "danger";
  readonly disabled?: boolean;
}

export function Button({ label, onPress, shortcut, look, disabled = false }: ButtonProps): VNode {
  useKeys(shortcut && !disabled ? { [shortcut]: onPress } : {});
  return (
    <button
      type="button"
      class={`button ${look ?? ""}`}
      disabled={disabled}
      aria-keyshortcuts={shortcut}
      onClick={onPress}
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
