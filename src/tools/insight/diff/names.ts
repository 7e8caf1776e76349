// Globs split all names into a few equivalence classes, by which globs match. One name stands for each class.
import { LimitError } from "../../../core/model/errors.ts";
import { isGlob, nameMatcher, unescapeGlob } from "../../../core/policy/glob.ts";

const TOKEN = /\\.|\[[!^]?[^\]]+\]|./gsu;
const MOST_STATES = 50_000;
const FILLERS = "xyzqw0123456789_";
export const EXAMPLE = "example";

/** A run of any characters, one given character, or one of some characters. */
type Token = "*" | { readonly character: string } | { readonly set: RegExp; readonly members: string };
type Place = readonly [spelling: number, token: number];

/** Finds one name of each class. Results are cached, since most folders meet the same globs. */
export class Names {
  readonly #impossible: readonly string[];
  readonly #separator: string;
  readonly #kinds = new Map<string, Map<string, string[]>>();

  /** A name cannot contain `separator`, and cannot be one of `impossible`. */
  constructor(separator = "", impossible: readonly string[] = []) {
    this.#separator = separator;
    this.#impossible = impossible;
  }

  /** One name of each class, with the items whose glob matches it. */
  branches<T>(items: readonly T[], globOf: (item: T) => string): [string, T[]][] {
    const byGlob = new Map<string, T[]>();
    const byName = new Map<string, T[]>();
    for (const item of items) {
      const glob = globOf(item);
      const [map, key] = isGlob(glob) ? [byGlob, glob] : [byName, unescapeGlob(glob)];
      const alike = map.get(key) ?? [];
      alike.push(item);
      map.set(key, alike);
    }
    const globs = [...byGlob.keys()].sort();
    let kinds = this.#kindsOf(globs, []);
    if ([...kinds.keys()].some((name) => byName.has(name))) kinds = this.#kindsOf(globs, [...byName.keys()]);
    const matchers = byName.size > 0 ? globs.map((glob) => [glob, nameMatcher(glob)] as const) : [];
    const itemsOf = (matching: readonly string[]): T[] => matching.flatMap((glob) => byGlob.get(glob) ?? []);
    return [
      ...[...kinds].map(([name, matching]): [string, T[]] => [name, itemsOf(matching)]),
      ...[...byName].map(([name, own]): [string, T[]] => {
        const matching = matchers.filter(([, matcher]) => matcher.test(name)).map(([glob]) => glob);
        return [name, [...own, ...itemsOf(matching)]];
      }),
    ];
  }

  #kindsOf(globs: readonly string[], taken: readonly string[]): Map<string, string[]> {
    const key = JSON.stringify([globs, taken]);
    const kinds = this.#kinds.get(key) ?? kindsOf(globs, [...taken, ...this.#impossible], this.#separator);
    this.#kinds.set(key, kinds);
    return kinds;
  }
}

/** Runs all globs as one automaton, a character at a time, until no new set of positions turns up. */
function kindsOf(globs: readonly string[], taken: readonly string[], separator: string): Map<string, string[]> {
  const spellings = [
    ...globs.flatMap((glob) => spellingsOf(glob).map((tokens) => ({ glob, tokens }))),
    ...taken.map((name) => ({ glob: undefined, tokens: literally(name) })),
  ];
  const tokenAt = ([spelling, token]: Place): Token | undefined => spellings[spelling]?.tokens[token];
  const entered = (place: Place): Place[] =>
    tokenAt(place) === "*" ? [place, ...entered([place[0], place[1] + 1])] : [place];
  const after = (place: Place, character: string): Place[] => {
    const token = tokenAt(place);
    if (token === undefined) return [];
    if (token === "*") return entered(place);
    const fits = "set" in token ? token.set.test(character) : token.character === character;
    return fits ? entered([place[0], place[1] + 1]) : [];
  };

  const names = new Map<string, [string, string[]]>();
  const states = new Map([["start", { name: "", places: spellings.flatMap((_, index) => entered([index, 0])) }]]);
  for (const { name, places } of states.values()) {
    const matching = [...new Set(places.filter((place) => !tokenAt(place)).map(([index]) => spellings[index]?.glob))];
    const key = matching.toSorted().join("\0");
    const isFree = matching.every((glob) => glob !== undefined);
    if (name !== "" && isFree && !names.has(key)) names.set(key, [name, matching]);
    for (const character of distinguishingCharacters(places.map(tokenAt), separator)) {
      const next = new Map(places.flatMap((place) => after(place, character)).map((place) => [place.join(), place]));
      const state = [...next.keys()].sort().join(";");
      if (!states.has(state)) states.set(state, { name: name + character, places: [...next.values()] });
    }
    if (states.size > MOST_STATES) throw new LimitError("Its wildcards overlap in too many ways.");
  }

  const matchers = globs.map((glob) => [glob, nameMatcher(glob)] as const);
  const readable = (name: string, matching: readonly string[]): string =>
    [name.replace(/^x(?![a-z])/, EXAMPLE), EXAMPLE + name, name + EXAMPLE].find(
      (longer) =>
        longer !== name &&
        !taken.includes(longer) &&
        matchers.every(([glob, matcher]) => matcher.test(longer) === matching.includes(glob)),
    ) ?? name;
  return new Map([...names.values()].map(([name, matching]) => [readable(name, matching), matching]));
}

const literally = (text: string): Token[] => [...text].map((character) => ({ character }));

/** A class such as `[id]` also matches its own text, so a glob that has one has two spellings. */
function spellingsOf(glob: string): Token[][] {
  return (glob.match(TOKEN) ?? []).reduce<Token[][]>(
    (starts, text) => {
      const one = (): Token[] => [{ set: nameMatcher(text), members: text.slice(1, -1) }];
      const isClass = text.length > 2 && text.startsWith("[");
      const plain = text === "*" ? ["*" as const] : text === "?" ? one() : literally(unescapeGlob(text));
      if (starts.length > MOST_STATES) throw new LimitError("A rule has too many character classes.");
      return starts.flatMap((start) => (isClass ? [one(), literally(text)] : [plain]).map((end) => [...start, ...end]));
    },
    [[]],
  );
}

/** Sample characters: at least one for each way that these tokens can match. */
function distinguishingCharacters(tokens: readonly (Token | undefined)[], separator: string): string[] {
  const given = tokens.flatMap((token) => (typeof token === "object" && "character" in token ? token.character : []));
  const members = tokens.flatMap((token) => (typeof token === "object" && "set" in token ? [...token.members] : []));
  const filler = [...FILLERS].find((character) => !given.includes(character)) ?? "\u{10000}";
  // Each stretch between the ends of ranges and the given characters begins right after one of them.
  const beside = (members.length > 0 ? [...members, ...given, separator, "\0"] : []).map((character) =>
    String.fromCodePoint((character.codePointAt(0) ?? 0) + 1),
  );
  return [...new Set([filler, ...given, ...members, ...beside])].filter((character) => character !== separator);
}
