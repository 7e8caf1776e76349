import { starMatcher } from "./glob.ts";
import { givesRights, type Mark, marksOf, type Rule } from "./rule.ts";

/** The `tool` rules. Tools are called `name` or `server/name`. */
export class ToolRules {
  readonly #exact = new Map<string, Mark[]>();
  readonly #wildcards: { readonly matcher: RegExp; readonly mark: Mark }[] = [];

  constructor(rules: readonly Rule[]) {
    for (const [pattern, mark] of marksOf(rules)) {
      if (pattern.includes("*")) this.#wildcards.push({ matcher: starMatcher(pattern), mark });
      else this.#exact.set(pattern, [...(this.#exact.get(pattern) ?? []), mark]);
    }
  }

  /** A ban on a bare name holds on every server. A grant holds only for what it names in full. */
  marks(tool: string): Mark[] {
    const bare = tool.slice(tool.indexOf("/") + 1);
    const bans = bare === tool ? [] : this.#naming(bare).filter((mark) => !givesRights(mark));
    return [...bans, ...this.#naming(tool)];
  }

  #naming(name: string): Mark[] {
    const matching = this.#wildcards.filter(({ matcher }) => matcher.test(name)).map(({ mark }) => mark);
    return [...matching, ...(this.#exact.get(name) ?? [])];
  }
}
