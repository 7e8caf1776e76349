import { unlessThrown } from "../../../core/model/errors.ts";
import { isPathOperation } from "../../../core/model/operation.ts";
import { startingFrom } from "../../../core/model/paths.ts";
import { entriesIn, type Listed, reachableEntry } from "../../../core/os/entries.ts";
import type { Environment } from "../../../core/os/places.ts";
import { splitWords } from "../../../core/policy/command-rules.ts";
import { isGlob, nameMatcher, unescapeGlob } from "../../../core/policy/glob.ts";
import type { Policy } from "../../../core/policy/policy.ts";
import { portable } from "../../../core/policy/portable.ts";
import type { Rule } from "../../../core/policy/rule.ts";

const NOT_SEARCHED = [".git", "node_modules"];

const withPlainLetters = (text: string): string =>
  text
    .normalize("NFKC")
    .replace(/\p{Format}/gu, "")
    .replaceAll("。", ".");

/** What is left of a name without case, width and stray periods. `.env` and `env` are both usual, and differ. */
function skeleton(name: string): string {
  return withPlainLetters(name)
    .toLowerCase()
    .replace(/^\.(?!v?env)|(?<=.)[. ]+$/g, "");
}

/** Finds what a ban was meant to name, where it names nothing because of how it is spelled. Hosts have one spelling. */
export class NearTwins {
  readonly #policy: Policy;
  readonly #programFolders: readonly string[];
  readonly #ignoresCase: boolean;
  readonly #mostFolders: number;
  readonly #listings = new Map<string, readonly Listed[]>();

  constructor(policy: Policy, env: Environment, ignoresCase: boolean, mostFolders: number) {
    this.#policy = policy;
    this.#programFolders = (env.PATH ?? "").split(":").filter((folder) => folder.startsWith("/"));
    this.#ignoresCase = ignoresCase;
    this.#mostFolders = mostFolders;
  }

  ofBan(ban: Rule): string | undefined {
    const twin = ban.patterns.map((pattern) => this.#twinOf(ban, pattern)).find(Boolean);
    const cause = "Letter case, periods and full-width letters count";
    return twin && `${ban.name} misses ${twin}, which is spelled almost the same. ${cause}: check the rule's spelling.`;
  }

  #twinOf({ op }: Rule, pattern: string): string | undefined {
    if (op === "network") return undefined;
    if (isPathOperation(op)) {
      const segments = pattern.split("/").filter(Boolean);
      if (this.#find("/", segments, false)) return undefined;
      const twin = this.#find("/", segments, true);
      const isCovered = twin && (this.#policy.path(op, twin, undefined).rule?.verdict ?? "allow") !== "allow";
      return twin && !isCovered ? portable(twin, this.#policy) : undefined;
    }
    const plain = withPlainLetters(pattern);
    if (plain !== pattern.normalize("NFC")) return plain;
    if (op === "tool") {
      const known = [...Object.keys(this.#policy.settings.tools), ...this.#policy.grants(op).map(({ match }) => match)];
      return known.includes(pattern) ? undefined : known.find((name) => skeleton(name) === skeleton(pattern));
    }
    const [program = "", ...args] = splitWords(pattern);
    if (/[*/]/.test(program) || this.#programFolders.some((folder) => reachableEntry(`${folder}/${program}`)))
      return undefined;
    const names = this.#programFolders.flatMap((folder) => this.#list(folder));
    const twin = names.find(({ name }) => skeleton(name) === skeleton(program));
    return twin && [twin.name, ...args].join(" ");
  }

  /** The first entry on disk that the rest of a pattern matches, as it is written or `loosely`. */
  #find(folder: string, segments: readonly string[], loosely: boolean): string | undefined {
    const [segment, ...rest] = segments;
    if (segment === undefined) return folder;
    for (const name of this.#matching(folder, segment, loosely)) {
      const found = this.#find(startingFrom(folder, name), segment === "**" ? segments : rest, loosely);
      if (found) return found;
    }
    return segment === "**" ? this.#find(folder, rest, loosely) : undefined;
  }

  #matching(folder: string, segment: string, loosely: boolean): string[] {
    const literal = isGlob(segment) ? undefined : unescapeGlob(segment);
    if (literal && reachableEntry(startingFrom(folder, literal))) return [literal];
    if (literal && !loosely) return [];
    const entries = this.#list(folder);
    if (segment === "**")
      return entries.flatMap((entry) => (entry.isDirectory() && !NOT_SEARCHED.includes(entry.name) ? entry.name : []));
    const exact = (name: string): string => (this.#ignoresCase ? name.toLowerCase() : name);
    const fold = loosely ? skeleton : exact;
    const matcher = nameMatcher(fold(segment));
    return entries.map(({ name }) => name).filter((name) => matcher.test(fold(name)));
  }

  #list(folder: string): readonly Listed[] {
    if (!this.#listings.has(folder) && this.#listings.size < this.#mostFolders)
      this.#listings.set(folder, unlessThrown(() => entriesIn(folder)) ?? []);
    return this.#listings.get(folder) ?? [];
  }
}
