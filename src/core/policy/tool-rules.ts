import { starMatcher } from "./glob.ts";
import { givesRights, type Mark, marksOf, type Rule } from "./rule.ts";
import { Wildcards } from "./wildcards.ts";

/** The `tool` rules. Tools are called `name` or `server/name`. */
export class ToolRules {
  readonly #marks = new Wildcards<Mark[]>(starMatcher);

  constructor(rules: readonly Rule[]) {
    for (const [pattern, mark] of marksOf(rules)) this.#marks.at(pattern, []).push(mark);
  }

  /** A ban on a bare name holds on every server. A grant holds only for what it names in full. */
  marks(tool: string): Mark[] {
    const bare = tool.slice(tool.indexOf("/") + 1);
    const bans = bare === tool ? [] : this.#naming(bare).filter((mark) => !givesRights(mark));
    return [...bans, ...this.#naming(tool)];
  }

  #naming(name: string): Mark[] {
    const found: Mark[] = [];
    this.#marks.forEachMatch(name, (marks) => found.push(...marks));
    return found;
  }
}
