import { createContext } from "preact";
import { useContext, useLayoutEffect } from "preact/hooks";

/** Speech input types letters by accident, so the shortcuts can be turned off. */
export const KeysOn = createContext(true);

/** Binds single keys. They do nothing in a field or under a dialog, and a key that is held acts once. */
export function useKeys(bindings: Readonly<Record<string, (() => void) | false | undefined>>): void {
  const isOn = useContext(KeysOn);
  useLayoutEffect(() => {
    if (Object.keys(bindings).length === 0) return undefined;
    function onKey(event: KeyboardEvent): void {
      const action = bindings[event.key];
      if (!isOn || !action || event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
      if (document.querySelector("dialog[open], :is(input, select, textarea):focus")) return;
      event.preventDefault();
      action();
    }
    addEventListener("keydown", onKey);
    return () => removeEventListener("keydown", onKey);
  });
}
