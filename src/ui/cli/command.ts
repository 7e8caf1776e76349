export interface OptionSpec {
  readonly help: string;
  /** The placeholder of the option's value, such as `FILE`. An option without one is a switch. */
  readonly value?: string;
  readonly choices?: readonly string[];
  readonly multiple?: boolean;
  readonly short?: string;
}

export type OptionSpecs = Readonly<Record<string, OptionSpec>>;

type OptionValue<Spec> = Spec extends { multiple: true }
  ? string[]
  : Spec extends { choices: readonly (infer Choice)[] }
    ? Choice
    : Spec extends { value: string }
      ? string
      : boolean;

export interface Invocation<Specs extends OptionSpecs> {
  /** Every command takes `--policy FILE`. */
  readonly options: { readonly [Name in keyof Specs]?: OptionValue<Specs[Name]> } & { readonly policy?: string };
  readonly operands: readonly string[];
  /** The words after `--`. */
  readonly rest: readonly string[];
}

export interface Command<Specs extends OptionSpecs = OptionSpecs> {
  /** What follows the command's name, one form a line. */
  readonly usage: readonly string[];
  /** What the one-line summary leaves out, such as exit statuses. */
  readonly details?: string;
  /** Whole command lines. */
  readonly examples: readonly string[];
  readonly options: Specs;
  /** Words that completion offers for the first operand. */
  readonly operandChoices?: readonly string[];
  /** Gives the exit status. An `AmbitError` is printed without a stack. */
  run(invocation: Invocation<Specs>): number | Promise<number>;
}

/** Infers the types of a command's options from their specs. */
export function defineCommand<const Specs extends OptionSpecs>(command: Command<Specs>): Command<Specs> {
  return command;
}

export const SIGNATURE_OPTIONS = {
  by: { value: "NAME", help: "Who answers, for the record (default: your login name)" },
  reason: { value: "TEXT", help: "Why, for the record" },
} as const;

export const JSON_OPTION = { json: { help: "Print JSON" } } as const;
