import type { VNode } from "preact";
import { printable } from "../../../../core/model/text.ts";

interface SelectProps<Value> {
  readonly label: string;
  readonly value: Value | undefined;
  readonly options: readonly Value[];
  /** The text of a first option that stands for `undefined`. */
  readonly none?: string;
  readonly textOf?: (value: Value) => string;
  readonly onChange: (value: Value | undefined) => void;
}

export function Select<Value extends string>(props: SelectProps<Value>): VNode {
  const { label, value, none, textOf = printable, onChange } = props;
  // The address can name a value that is not on offer, and the filter still holds.
  const options = value === undefined || props.options.includes(value) ? props.options : [value, ...props.options];
  return (
    <select
      aria-label={label}
      value={value ?? ""}
      onChange={({ currentTarget }) => onChange(options.find((option) => option === currentTarget.value))}
    >
      {none && <option value="">{none}</option>}
      {options.map((option) => (
        <option key={option} value={option}>
          {textOf(option)}
        </option>
      ))}
    </select>
  );
}
