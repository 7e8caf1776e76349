import { patternTest } from "../glob.ts";
import { checkLimit } from "../limits.ts";
import { isListed } from "../options.ts";
import { isMany } from "../state.ts";
import { known, type Value } from "../value.ts";
import type { Found } from "./listing.ts";

export interface Action {
  readonly name: string;
  readonly words: readonly Value[];
}

/** `undefined` if it depends on something that is not inspected, such as a file's age. */
type Truth = boolean | undefined;

/** Tests one entry, and notes each action that may run for it, with whether that is sure. */
type Test = (found: Found, isSure: boolean, fired: Map<Action, boolean>) => Truth;

const ALWAYS = "-true -depth -d -follow -mount -xdev -noleaf -daystart -ignore_readdir_race -nowarn -warn";
const UNSEEN = "-empty -executable -readable -writable -nouser -nogroup";
const UNSEEN_WITH_VALUE =
  "-amin -anewer -atime -Bmin -Btime -cmin -cnewer -context -ctime -fstype -gid -group -ilname -inum -iregex -links -lname -mmin -mtime -newer -perm -regex -regextype -samefile -size -uid -used -user -xtype";
const ACTION_WORDS: Readonly<Record<string, number>> = {
  "-print": 0,
  "-print0": 0,
  "-ls": 0,
  "-delete": 0,
  "-prune": 0,
  "-quit": 0,
  "-printf": 1,
  "-fprint": 1,
  "-fprint0": 1,
  "-fls": 1,
  "-fprintf": 2,
};
const KINDS = { file: "f", folder: "d", link: "l" } as const;

/** The expression of a `find` command, read so that it can be tried on entries. */
export class FindExpression {
  readonly actions: Action[] = [];
  readonly depths = { "-mindepth": 0, "-maxdepth": Infinity };
  /** The first word that could not be read. */
  stranger: Value | undefined;
  readonly test: Test;
  readonly #words: readonly Value[];
  #at = 0;

  constructor(words: readonly Value[]) {
    this.#words = words;
    const test = this.#alternatives(0);
    this.stranger ??= words[this.#at] ?? words.find(isMany);
    const prints = this.actions.every(({ name }) => name === "-prune" || name === "-quit");
    this.test = prints ? chain([test, this.#action("-print", [])], true) : test;
  }

  #alternatives(depth: number): Test {
    checkLimit("nesting", depth);
    const branches: Test[] = [];
    do {
      const terms: Test[] = [];
      while (this.#at < this.#words.length && !isListed(known(this.#words[this.#at]) ?? "", "-o -or )")) {
        if (!this.#skip("-a -and")) terms.push(this.#term(depth));
      }
      branches.push(chain(terms, true));
    } while (this.#skip("-o -or"));
    return chain(branches, false);
  }

  #term(depth: number): Test {
    checkLimit("nesting", depth);
    if (this.#skip("! -not")) {
      const inner = this.#term(depth + 1);
      return (...args) => {
        const truth = inner(...args);
        return truth === undefined ? truth : !truth;
      };
    }
    if (!this.#skip("(")) return this.#primary(this.#words[this.#at++] ?? "");
    const inner = this.#alternatives(depth + 1);
    this.#skip(")");
    return inner;
  }

  #primary(word: Value): Test {
    const name = known(word) ?? "";
    if (isListed(name, ALWAYS) || name === "-false") return () => name !== "-false";
    if (Object.hasOwn(ACTION_WORDS, name)) return this.#action(name, this.#take(ACTION_WORDS[name] ?? 0));
    if (isListed(name, "-exec -execdir -ok -okdir")) {
      const rest = this.#words.slice(this.#at);
      const end = rest.findIndex((each, index) => each === ";" || (each === "+" && rest[index - 1] === "{}"));
      return this.#action(name, this.#take(end < 0 ? rest.length : end + 1));
    }
    if (name === "-mindepth" || name === "-maxdepth") {
      const depth = Number(known(this.#take(1)[0]));
      if (Number.isInteger(depth)) this.depths[name] = depth;
      return () => true;
    }
    if (name === "-type") {
      const letters = known(this.#take(1)[0]);
      // Devices, pipes and sockets are listed as files, and a root may be a link to what it seems to be.
      return ({ kind, depth }) =>
        letters === undefined || (kind === "file" && /[bcps]/.test(letters)) || (depth === 0 && letters.includes("l"))
          ? undefined
          : letters.includes(KINDS[kind]);
    }
    if (/^-i?(?:name|path|wholename)$/.test(name)) {
      const pattern = known(this.#take(1)[0]);
      if (pattern === undefined || /\[[:=.]/.test(pattern)) return () => undefined;
      const matches = patternTest(pattern.replace(/(?<!\\)\(/g, "\\("), name.startsWith("-i"));
      return (found) => matches(/^-i?name$/.test(name) ? found.name : found.path);
    }
    if (isListed(name, UNSEEN_WITH_VALUE) || /^-newer[aBcm][aBcmt]$/.test(name)) this.#take(1);
    else if (!isListed(name, UNSEEN)) this.stranger ??= word;
    return () => undefined;
  }

  #action(name: string, words: readonly Value[]): Test {
    const action = { name, words };
    this.actions.push(action);
    return (_found, isSure, fired) => {
      fired.set(action, isSure);
      return /^-(?:exec|ok|delete)/.test(name) ? undefined : true;
    };
  }

  #take(count: number): readonly Value[] {
    this.#at += count;
    return this.#words.slice(this.#at - count, this.#at);
  }

  #skip(list: string): boolean {
    const isNext = isListed(known(this.#words[this.#at]) ?? "", list);
    if (isNext) this.#at++;
    return isNext;
  }
}

/** Tries each test for as long as the answer may be `goesOn`: true joins with "and", false with "or". */
function chain(tests: readonly Test[], goesOn: boolean): Test {
  return (found, isSure, fired) => {
    let truth: Truth = goesOn;
    for (const test of tests) {
      const next = test(found, isSure && truth === goesOn, fired);
      if (next === !goesOn) return next;
      if (next === undefined) truth = undefined;
    }
    return truth;
  };
}
