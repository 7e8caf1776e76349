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

/** Text in which backticks mark code. */
export function prose(text: string): Markup {
  return markup`${text.split("`").map((part, index) => (index % 2 === 1 ? markup`<code>${part}</code>` : part))}`;
}

/** Each value has its label as a class. */
export function definitions(lines: readonly (readonly [label: string, text: string])[]): Markup {
  return markup`<dl>${lines.map(([label, text]) => markup`<dt>${label}</dt><dd class="${label.toLowerCase()}">${text}</dd>`)}</dl>`;
}

export function adviceParagraphs(advice: readonly string[]): Markup {
  return markup`${advice.map((text) => markup`<p><b>Fix.</b> ${prose(text)}</p>\n`)}`;
}
