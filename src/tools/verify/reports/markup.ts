import { printable } from "../../../core/model/text.ts";

/** HTML or XML that is safe to put in a page. */
export class Markup {
  readonly source: string;

  constructor(source: string) {
    this.source = source;
  }
}

type Part = Markup | string | number | false | undefined | readonly Part[];

/** A template in which every value is text, unless it is markup already. */
export function markup(literals: TemplateStringsArray, ...values: Part[]): Markup {
  return new Markup(literals.reduce((source, literal, index) => source + sourceOf(values[index - 1]) + literal));
}

function sourceOf(part: Part): string {
  if (part instanceof Markup) return part.source;
  if (typeof part === "object") return part.map(sourceOf).join("");
  if (part === false || part === undefined) return "";
  // XML has no way to write most control characters, so they are spelled out.
  const text = String(part)
    .split("\n")
    .map(printable)
    .join("\n")
    .replace(/[\ufffe\uffff]/g, "\ufffd");
  return text.replace(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`);
}
