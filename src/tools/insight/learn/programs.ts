import { splitWords } from "../../../core/policy/command-rules.ts";
import type { Policy } from "../../../core/policy/policy.ts";
import type { ProposedRule } from "./grants.ts";

/** Work that used this many of a program's subcommands will use others. */
const ENOUGH_SUBCOMMANDS = 8;

/** Names a program alone where many of its subcommands were used, if the policy in force does so. */
export function groupedPrograms(grants: readonly ProposedRule[], base: Policy): ProposedRule[] {
  const programOf = ({ match }: ProposedRule): string => splitWords(match)[0] ?? "";
  return [...new Set(grants.map(programOf))].flatMap((program) => {
    const own = grants.filter((grant) => programOf(grant) === program);
    const { verdict, rule } = base.command("spawn", [program]);
    const isWhole = own.length > 1 && own.some(({ match }) => match === program);
    if (!isWhole && (own.length < ENOUGH_SUBCOMMANDS || verdict !== "allow" || rule?.op !== "spawn")) return own;
    const uses = own.reduce((sum, grant) => sum + grant.uses, 0);
    const except = [...new Set(own.flatMap((grant) => grant.except))];
    return [{ op: "spawn", match: program, except, uses, why: `${own.length} subcommands` }];
  });
}
