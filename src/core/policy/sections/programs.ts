import * as v from "valibot";
import { operandSlots, type ProgramEntry, ROLES, type Role } from "../../model/program.ts";
import { suggestion } from "../../model/text.ts";

const isRole = (word: string): boolean => ROLES.includes(word as Role);
const notARole = (word: string): string => `"${word}" is not a role. ${suggestion(word, ROLES)}`;

/** A string schema that passes when `problemOf` reports no problem. */
function checked(example: string, problemOf: (text: string) => string | undefined): v.GenericSchema<string> {
  return v.pipe(
    v.string(`Write this as one line of text, such as "${example}".`),
    v.check(
      (text) => problemOf(text) === undefined,
      ({ input }) => problemOf(input) ?? "",
    ),
  );
}

const operands = checked("text read...", (text) => {
  const slots = operandSlots(text);
  const wrong = slots.find(({ role }) => !isRole(role));
  if (wrong) return notARole(wrong.role);
  if (slots.slice(0, -1).some(({ role }) => role === "command")) return '"command" takes all the rest, so put it last.';
  return slots.filter(({ repeats }) => repeats).length > 1 ? 'Only one operand can end in "...".' : undefined;
});

const optionList = checked("-o --output", (text) => {
  const words = text.replace(/^-\[[^\]\s]+\]| \*$|^\*$/g, "").split(" ");
  const wrong = words.find((word) => word !== "" && !/^--?[^\s,=[\]-][^\s,=[\]]*$/.test(word));
  return wrong && `"${wrong}" is not an option. Write options with their dashes and a space between: "-o --output".`;
});

const fixedEffect = checked("write-tree build", (text) => {
  const [role = "", target] = text.split(" ");
  if (!isRole(role)) return notARole(role);
  return target ? undefined : `Name a target after the role, as in "${role} build".`;
});

const changeable = {
  operands: v.optional(operands),
  always: v.optional(v.array(fixedEffect)),
  runsCode: v.optional(v.boolean()),
};

const names = checked("protoc", (text) =>
  /^[^\s,-][^\t\n,]*$/.test(text) ? undefined : "Write a name, or several with a space between.",
);

const entry: v.GenericSchema<ProgramEntry> = v.strictObject({
  ...changeable,
  flags: v.optional(optionList),
  options: v.optional(v.strictObject(Object.fromEntries(ROLES.map((role) => [role, v.optional(optionList)])))),
  when: v.optional(v.record(optionList, v.strictObject(changeable))),
  aliases: v.optional(v.record(names, names)),
  commands: v.optional(
    v.record(
      names,
      v.lazy(() => entry),
    ),
  ),
});

/** How to read the arguments of programs that Ambit does not know. */
export const programsSection: v.GenericSchema<ProgramSettings> = v.record(names, entry);

export type ProgramSettings = Record<string, ProgramEntry>;
