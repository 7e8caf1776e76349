import {
  applyEdits,
  createScanner,
  findNodeAtLocation,
  format,
  type JSONPath,
  type Node,
  type ParseError,
  parse,
  parseTree,
  printParseErrorCode,
} from "jsonc-parser";
import { AmbitError } from "../../core/model/errors.ts";

const LENIENT = { allowTrailingComma: true, allowEmptyContent: true };

/** A space in place of a byte order mark keeps every offset as it is. */
const withoutMark = (text: string): string => text.replace(/^\ufeff/, " ");

/** Reads settings in JSON with comments. A missing or empty file is an empty object. */
export function readJsonc(text: string | undefined, file: string): Record<string, unknown> {
  const errors: ParseError[] = [];
  const value = parse(withoutMark(text ?? ""), errors, LENIENT) ?? {};
  const [first] = errors;
  if (first) {
    const line = text?.slice(0, first.offset).split("\n").length;
    throw new AmbitError(`${file}:${line} is not valid JSON (${printParseErrorCode(first.error)}). Correct it first.`);
  }
  if (typeof value !== "object" || Array.isArray(value)) throw new AmbitError(`${file} must hold a JSON object.`);
  return value;
}

/**
 * Sets the value at `path`, or removes it if `value` is undefined. An index past a list's end appends.
 * Everything else stays as it is, which the library's own `modify` does not promise for comments.
 */
export function editJsonc(text: string | undefined, path: JSONPath, value: unknown): string {
  const source = text ?? "";
  const root = parseTree(withoutMark(source), [], LENIENT);
  if (!root) return editJsonc(`${source}${source.trim() ? "\n" : ""}{}\n`, path, value);
  const node = findNodeAtLocation(root, path);
  if (value === undefined)
    return node ? without(source, node.parent?.type === "property" ? node.parent : node) : source;
  if (node) return spliced(source, node.offset, node.length, JSON.stringify(value));

  const [key] = path.slice(-1);
  const parent = findNodeAtLocation(root, path.slice(0, -1));
  const isIndex = typeof key === "number";
  if (!parent) return editJsonc(source, path.slice(0, -1), isIndex ? [value] : { [String(key)]: value });
  if (parent.type !== (isIndex ? "array" : "object")) {
    throw new AmbitError(`The setting "${path.slice(0, -1).join(".")}" must be ${isIndex ? "a list" : "an object"}.`);
  }
  return withMember(source, parent, `${isIndex ? "" : `${JSON.stringify(key)}:`}${JSON.stringify(value)}`);
}

/** The new member goes last, after any comment that belongs to the one before it. */
function withMember(text: string, parent: Node, member: string): string {
  const last = parent.children?.at(-1);
  const lastEnd = last && last.offset + last.length;
  const needsComma = lastEnd !== undefined && commaAfter(text, lastEnd) === undefined;
  const parted = needsComma ? `${text.slice(0, lastEnd)},${text.slice(lastEnd)}` : text;
  const closing = parent.offset + parent.length - (needsComma ? 0 : 1);
  return spliced(parted, parted.slice(0, closing).trimEnd().length, 0, `${lineEndOf(text)}${member}`);
}

function without(text: string, member: Node): string {
  const end = member.offset + member.length;
  const siblings = member.parent?.children ?? [];
  const previous = siblings[siblings.indexOf(member) - 1];
  const comma = commaAfter(text, end) ?? (previous && commaAfter(text, previous.offset + previous.length));
  const start = member.offset - (/\r?\n[ \t]*$/.exec(text.slice(0, member.offset))?.[0].length ?? 0);
  // The line break stays if more follows on the line, which a comment above would otherwise swallow.
  const from = /^,?[ \t]*\r?\n/.test(text.slice(end)) ? start : member.offset;
  const blanked = comma === undefined ? text : `${text.slice(0, comma)}\0${text.slice(comma + 1)}`;
  return (blanked.slice(0, from) + blanked.slice(end)).replace("\0", "");
}

function commaAfter(text: string, offset: number): number | undefined {
  const scanner = createScanner(text, true);
  scanner.setPosition(offset);
  scanner.scan();
  return text[scanner.getTokenOffset()] === "," ? scanner.getTokenOffset() : undefined;
}

/** Lays out only the new text, in the file's own indentation. */
function spliced(text: string, offset: number, length: number, content: string): string {
  const joined = text.slice(0, offset) + content + text.slice(offset + length);
  const indent = /^[ \t]+(?=")/m.exec(text)?.[0] ?? "  ";
  const options = { insertSpaces: indent[0] === " ", tabSize: indent.length, eol: lineEndOf(text) };
  const isNew = (at: number): boolean => at >= offset && at <= offset + content.length;
  const edits = format(withoutMark(joined), undefined, options).filter((edit) => isNew(edit.offset));
  return applyEdits(joined, edits);
}

function lineEndOf(text: string): string {
  return text.includes("\r\n") ? "\r\n" : "\n";
}
