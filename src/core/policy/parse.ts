import type { GenericSchema, InferOutput } from "valibot";
import {
  type Document,
  isMap,
  isPair,
  isScalar,
  isSeq,
  LineCounter,
  type Node,
  parseDocument,
  visit,
  type YAMLError,
} from "yaml";
import { VERDICTS } from "../model/decision.ts";
import { messageOf, PolicyError } from "../model/errors.ts";
import { printable, shorten } from "../model/text.ts";
import { type CheckedDocument, documentSchema } from "./document.ts";
import { validate } from "./validate.ts";

export interface ParsedPolicy {
  readonly document: CheckedDocument;
  /** The line of each key and list item, under names like `allow.read.0`. */
  readonly lines: Readonly<Record<string, number>>;
}

const QUOTE_IT = 'Put a value that starts with * or has braces or ": " in quotes, like "**/*.{log,tmp}".';

const QUOTE_CONDITION =
  "YAML cannot read this condition as it stands. Put it in single quotes, or on lines of its own below `when: >-`.";
const LEADING_BANG = "YAML takes a leading ! for a tag. Put the whole value in single quotes, or below `>-`.";

const tooDeep = (noun: string): string => `This is nested too deeply to be a ${noun}.`;

function describeSyntax(error: YAMLError, noun: string): string {
  if (error.code === "NON_STRING_KEY") return `A key must be plain text. ${QUOTE_IT}`;
  if (error.code === "RESOURCE_EXHAUSTION") return tooDeep(noun);
  if (error.code === "TAB_AS_INDENT") return "YAML is indented with spaces, not tabs.";
  if (error.code === "MULTIPLE_DOCS") return `A ${noun} is one YAML document. Remove the second ---.`;
  return `${error.message}. ${QUOTE_IT}`;
}

/** `offset` is where the second of the two keys starts. */
function describeDuplicate(tree: Document, offset: number, lineAt: (node: unknown) => number): string {
  let message = "This key is given twice. Merge the two.";
  visit(tree, {
    Map(_key, { items }) {
      const keys = items.map(({ key }) => key).filter(isScalar);
      const second = keys.find(({ range }) => range?.[0] === offset);
      if (!second) return;
      const first = lineAt(keys.find(({ value }) => value === second.value));
      const name = JSON.stringify(shorten(String(second.value), 40));
      message = `${printable(name)} is given twice, here and on line ${first}. Move what this one holds under the one on line ${first}, and delete this one.`;
    },
  });
  return message;
}

/** The top-level key that a node is under. */
function sectionOf(above: readonly unknown[]): string {
  const key = above.find(isPair)?.key;
  return isScalar(key) ? String(key.value) : "";
}

/** Reads a policy's YAML or JSON. `file` is only for messages. */
export function parsePolicy(text: string, file: string): ParsedPolicy {
  return parseYaml(documentSchema, text, file, "policy");
}

/** Reads YAML that a person wrote, and checks it against a schema. `file` and `noun` are only for messages. */
export function parseYaml<Schema extends GenericSchema>(
  schema: Schema,
  text: string,
  file: string,
  noun: string,
): { document: InferOutput<Schema>; lines: ParsedPolicy["lines"] } {
  const fail = (message: string, line?: number): PolicyError => new PolicyError([{ file, line, message }]);
  if (/[\0\ufffd]/.test(text)) throw fail("The file is not UTF-8 text. Save it as UTF-8.");

  const lineTexts = text.split(/\r\n?|\n/);
  const pasted = lineTexts.findIndex((line) => /^ *([\w-]+:|-)?\u00a0/.test(line));
  if (pasted !== -1)
    throw fail("This line has a no-break space, as text from a web page may. Type a plain one.", pasted + 1);

  const counter = new LineCounter();
  let tree: Document;
  try {
    tree = parseDocument(lineTexts.join("\n"), { lineCounter: counter, prettyErrors: false, stringKeys: true });
  } catch (cause) {
    // The library reports most overflows of the stack as errors of the document, and throws the rest.
    throw cause instanceof RangeError ? fail(tooDeep(noun)) : cause;
  }
  const lineAt = (node: unknown): number => counter.linePos((node as Node | null)?.range?.[0] ?? 0).line;
  const [error] = [...tree.errors, ...tree.warnings];
  if (error) {
    const { line } = counter.linePos(error.pos[0]);
    if (error.code === "DUPLICATE_KEY") throw fail(describeDuplicate(tree, error.pos[0], lineAt), line);
    const [, condition] = /\bwhen: +(\S)/.exec(lineTexts[line - 1] ?? "") ?? [];
    if (condition) throw fail(condition === "!" ? LEADING_BANG : QUOTE_CONDITION, line);
    throw fail(describeSyntax(error, noun), line);
  }

  visit(tree, {
    Alias(_key, alias) {
      if (!alias.resolve(tree)) throw fail(`*${alias.source} is read as a YAML alias. ${QUOTE_IT}`, lineAt(alias));
    },
    // A key with nothing under it, as when its rules are commented out, is as good as absent.
    Pair(_key, { key, value }, above) {
      const isEmpty = isScalar(value) && value.value === null && value.source !== "~";
      // A rule that lost its condition would hold always, and a test or a scripted result may well give null.
      const isData = sectionOf(above) === (noun === "scenario" ? "tools" : "tests");
      const isMeant = (isScalar(key) && key.value === "when") || (isEmpty && value.source !== "" && isData);
      return isEmpty && !isMeant ? visit.REMOVE : undefined;
    },
    // YAML reads `~` as null, `true` as a boolean and `2024` as a number. In a rule they are what was typed.
    Scalar(key, scalar, above) {
      if (scalar.tag === "!") throw fail(LEADING_BANG, lineAt(scalar));
      const isRule = [...VERDICTS, "exempt"].includes(sectionOf(above));
      if (isRule && key !== "key" && typeof scalar.value !== "string") scalar.value = scalar.source;
    },
  });

  const lines: Record<string, number> = {};
  const noteLines = (node: unknown, name: string): void => {
    const note = (key: unknown, start: unknown, child: unknown): void => {
      lines[name + key] = lineAt(start);
      noteLines(child, `${name}${key}.`);
    };
    if (isMap(node)) for (const { key, value } of node.items) note(key, key, value);
    else if (isSeq(node)) for (const [index, item] of node.items.entries()) note(index, item, item);
  };
  noteLines(tree.contents, "");
  const lineOf = (keys: readonly (string | number)[]): number =>
    keys.length === 0 ? 1 : (lines[keys.join(".")] ?? lineOf(keys.slice(0, -1)));

  let value: unknown;
  try {
    value = tree.toJS() ?? {};
  } catch (cause) {
    throw fail(`${messageOf(cause)}. Use fewer YAML aliases.`);
  }
  return { document: validate(schema, value, file, lineOf, noun), lines };
}
