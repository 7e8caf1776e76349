/** What a program does with one of its arguments. */
export const ROLES = [
  "text",
  "name",
  "list",
  "read",
  "read-tree",
  "write",
  "write-tree",
  "edit",
  "folder",
  "delete",
  "delete-tree",
  "network",
  "directory",
  "script",
  "code",
  "shell",
  "command",
] as const;
export type Role = (typeof ROLES)[number];

/**
 * How to read a program's arguments. A list of options is one string, such as `-[abc] --all --brief`,
 * where the brackets at its start stand for `-a -b -c`.
 */
export interface Usage {
  /** Roles in order, as in `text read...`. The one with dots takes any number; `read...=.` gives it a default. */
  readonly operands?: string;
  /** Options that take no value, or only one joined by `=`. A final `*` accepts every option not named. */
  readonly flags?: string;
  /** Options that take a value, by its role. */
  readonly options?: Readonly<Partial<Record<Role, string>>>;
  /** Effects that no argument names, as a role and its target: `write-tree node_modules`. */
  readonly always?: readonly string[];
  /** The program runs code that cannot be read, so its other effects are not the whole story. */
  readonly runsCode?: boolean;
}

export interface ProgramEntry extends Usage {
  /** What changes when one of the listed options is given. Later cases win. */
  readonly when?: Readonly<Record<string, Pick<Usage, "operands" | "always" | "runsCode">>>;
  /** Other names of subcommands, as in `install: i add`. Rules about the usual name hold for them. */
  readonly aliases?: Readonly<Record<string, string>>;
  /** Subcommands. A key lists the names that share an entry. */
  readonly commands?: Readonly<Record<string, ProgramEntry>>;
}

export interface OperandSlot {
  readonly role: string;
  readonly repeats: boolean;
  /** Stands in where no operand fills the slot. */
  readonly fallback: string | undefined;
}

export function operandSlots(operands: string): OperandSlot[] {
  return operands
    .split(" ")
    .filter(Boolean)
    .map((word) => {
      const [slot = "", fallback] = word.split("=");
      const repeats = slot.endsWith("...");
      return { role: repeats ? slot.slice(0, -3) : slot, repeats, fallback };
    });
}
