import type { VNode } from "preact";

interface SelectProps<Value> {
  readonly label: string;
  readonly value: Value | undefined;
  readonly options: readonly Value[];
  /** The text of a first option that stands for `undefined`. */
  readonly none?: string;
  readonly onChange: (value: Value | undefined) => void;
}

export function Select<Value extends string>({ label, value, options, none, onChange }: SelectProps<Value>): VNode {
  return (
    <select
      aria-label={label}
      value={value ?? ""}
      onChange={({ currentTarget }) => onChange(options.find((option) => option === currentTarget.value))}
    >
      {none && <option value="">{none}</option>}
      {options.map((option) => (
        <option key={option}>{option}</option>
      ))}
    </select>
  );
}
