import type { Invocation } from "../invocation.ts";
import type { Programs } from "../program.ts";
import { concatenate, sample, type Value } from "../value.ts";

const IN_PLACE = "-[iI] --in-place";

export const sedPrograms = (): Programs => ({
  "sed gsed": {
    flags:
      "-[Enrsuz] --debug --follow-symlinks --in-place --null-data --posix --quiet --regexp-extended --sandbox --separate --silent --unbuffered",
    joined: "-[iI]",
    options: { text: "-[el] --expression --line-length", script: "-f --file" },
    refine(call, given) {
      // BSD's sed takes the suffix as a word of its own.
      const operands = given.operands.slice(given.has(IN_PLACE) && given.operands[0] === "" ? 1 : 0);
      const scripts = given.has("-[ef] --expression --file") ? given.values("-e --expression") : operands.splice(0, 1);
      readScript(call, scripts);
      const suffix = given.value(IN_PLACE) ?? "";
      if (!/^[^*/]*$/.test(sample(suffix) ?? "*")) call.unknown("Where it keeps the old files is not known.");
      for (const file of operands) {
        call.apply(given.has(IN_PLACE) ? "edit" : "read", file);
        if (suffix !== "") call.use("write", concatenate([file, suffix]));
      }
    },
    examples: {
      "sed -n '1,20p;/w x/{s/a/w b/gp}' a": "read a",
      "sed -i.bak -e s,a,b, a": "read a; write a; write a.bak",
      "sed -i '' 's/[/]/x/' a": "read a; write a",
      "sed 's/a/b/w out' a": "write out; read a",
      "sed '$r .env' a": "read .env; read a",
      "sed '1a w x' a": "read a",
      "sed '1e id' a": "unknown; read a",
      "sed s/a/b/e a": "unknown; read a",
      'sed -n "$((1 + 2)),+4p" a': "read a",
      'sed "s/a/$X/" a': "unknown; read a",
    },
  },
});

/** Walks the script command by command, for those that name a file or run a program. */
function readScript(call: Invocation, scripts: readonly Value[]): void {
  const texts = scripts.map(sample);
  const isExact = scripts.every((script) => typeof script === "string");
  if (texts.includes(undefined) || !new SedScript(texts.join("\n"), call, isExact).isUnderstood()) {
    call.unknown("Its script runs a program, or cannot be read.");
  }
}

class SedScript {
  readonly #text: string;
  readonly #call: Invocation;
  readonly #isExact: boolean;
  #at = 0;

  constructor(text: string, call: Invocation, isExact: boolean) {
    this.#text = text;
    this.#call = call;
    this.#isExact = isExact;
  }

  isUnderstood(): boolean {
    for (this.#take(/[\s;]*/y); this.#at < this.#text.length; this.#take(/[\s;]*/y)) {
      if (!this.#address() || (this.#take(/\s*,\s*/y) && !this.#address())) return false;
      this.#take(/[\s!]*/y);
      if (!this.#command(this.#text.charAt(this.#at++))) return false;
    }
    return true;
  }

  #address(): boolean {
    const opening = this.#take(/\/|\\./y);
    if (opening && !this.#delimited(opening.slice(-1), true)) return false;
    this.#take(opening ? /[IM]*/y : /[\d$+~]*/y);
    return true;
  }

  #command(letter: string): boolean {
    if (letter === "s" || letter === "y") {
      const delimiter = this.#text.charAt(this.#at++);
      if (!this.#delimited(delimiter, letter === "s") || !this.#delimited(delimiter, false)) return false;
      this.#take(/[\dgpiImM \t]*/y);
      return this.#take(/w/y) ? this.#file("write") : this.#text[this.#at] !== "e";
    }
    if (/[rRwW]/.test(letter)) return this.#file(/r/i.test(letter) ? "read" : "write");
    if (/[aic]/.test(letter)) this.#take(/(?:[^\\\n]+|\\.?)*/sy);
    else if (letter === "#") this.#take(/[^\n]*/y);
    else if (/[:btT]/.test(letter)) this.#take(/[ \t]*[^\s;]*/y);
    else if (/[qQl]/.test(letter)) this.#take(/[ \t]*\d*/y);
    else return /[{}=dDFgGhHnNpPxz]/.test(letter);
    return true;
  }

  #file(role: "read" | "write"): boolean {
    const name = this.#take(/[^\n]*/y).trimStart();
    if (this.#isExact) this.#call.use(role, name);
    return this.#isExact;
  }

  /** Moves past the next delimiter. In a regular expression, one inside brackets does not count. */
  #delimited(delimiter: string, isRegular: boolean): boolean {
    while (this.#at < this.#text.length) {
      const character = this.#text[this.#at++];
      if (character === delimiter) return true;
      if (character === "\\") this.#at++;
      else if (character === "[" && isRegular && !this.#take(/\^?\]?(?:\[([:.=])[^\]]*?\1\]|[^\]\n])*\]/y))
        return false;
    }
    return false;
  }

  #take(pattern: RegExp): string {
    pattern.lastIndex = this.#at;
    const taken = pattern.exec(this.#text)?.[0] ?? "";
    this.#at += taken.length;
    return taken;
  }
}
