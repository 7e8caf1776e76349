import type { VNode } from "preact";
import { useRef } from "preact/hooks";
import { useKeys } from "../hooks/use-keys.ts";

interface SearchProps {
  readonly label: string;
  readonly placeholder: string;
  readonly value: string | undefined;
  /** `isSameStep` says that it goes on from text that was there. */
  readonly onChange: (text: string, isSameStep: boolean) => void;
}

export function Search({ label, placeholder, value = "", onChange }: SearchProps): VNode {
  const field = useRef<HTMLInputElement>(null);
  useKeys({ "/": () => field.current?.focus() });
  return (
    <input
      ref={field}
      class="grow"
      type="search"
      aria-label={label}
      placeholder={placeholder}
      value={value}
      onInput={({ currentTarget }) => onChange(currentTarget.value, value !== "")}
    />
  );
}
