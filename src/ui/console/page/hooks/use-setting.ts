import { useState } from "preact/hooks";

/** A preference that outlives a reload. */
export function useSetting(name: string, initial: string): [string, (value: string) => void] {
  const [value, setValue] = useState(() => localStorage.getItem(name) ?? initial);
  function change(next: string): void {
    localStorage.setItem(name, next);
    setValue(next);
  }
  return [value, change];
}
