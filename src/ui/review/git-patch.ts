// The patch format of git, which also carries modes, links, empty files and binary content. Lines are in latin1.
import { createHash } from "node:crypto";
import { deflateSync } from "node:zlib";
import { onDisk } from "../../core/os/file-name.ts";
import type { Mask } from "../../core/secrets/mask.ts";
import { type Comparison, contentOf, type Side } from "../../core/undo/comparison.ts";
import { formOf } from "./file-changes.ts";
import { diffLines } from "./line-diff.ts";

const BASE_85 = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz!#$%&()*+-;<=>?@^_`{|}~";
/** The first letter of a line of binary content says how many bytes it holds. */
const LENGTHS = BASE_85.slice(10, 62);

/** Why a patch cannot carry a change, if it cannot. Folders are left out without a word, as git does. */
export function whyNotInPatch(comparison: Comparison, mask: Mask): string | undefined {
  const [before, after] = [blobOf(comparison.before), blobOf(comparison.after)];
  if (!before && !after) return undefined;
  if (comparison.isSecret) return "it is a secret";
  if (comparison.isMixed) return "somebody else has changed it since, and the session's version is not kept";
  if (formOf(comparison) === "unreadable") return "its content has expired or cannot be read";
  if (showsSecret(comparison, mask)) return "it would show a secret, which is masked at a terminal";
  const isModeOnly = before && after && modeOf(before) === modeOf(after) && before.mode !== after.mode;
  return isModeOnly && contentOf(before)?.equals(contentOf(after) ?? Buffer.of())
    ? `only its mode changed, from ${before.mode.toString(8)} to ${after.mode.toString(8)}`
    : undefined;
}

/** `name` is the path as the patch gives it. */
export function* patchOf(comparison: Comparison, name: string): Generator<string> {
  const [before, after] = [blobOf(comparison.before), blobOf(comparison.after)];
  if (before && after && before.kind !== after.kind) {
    yield* patchOf({ ...comparison, after: undefined }, name);
    return yield* patchOf({ ...comparison, before: undefined }, name);
  }
  const [old = Buffer.of(), now = Buffer.of()] = [contentOf(before), contentOf(after)];
  const [oldMode, mode] = [before && modeOf(before), after && modeOf(after)];
  if (oldMode === mode && old.equals(now)) return;
  const [a, b] = [quoted(`a/${name}`), quoted(`b/${name}`)];
  yield `diff --git ${a} ${b}`;
  if (!oldMode || !mode) yield mode ? `new file mode ${mode}` : `deleted file mode ${oldMode}`;
  else if (oldMode !== mode) yield* [`old mode ${oldMode}`, `new mode ${mode}`];
  if (before && after && old.equals(now)) return;
  yield `index ${objectId(before && old)}..${objectId(after && now)}${oldMode === mode ? ` ${mode}` : ""}`;
  if (old.length + now.length === 0) return;
  if (formOf(comparison) === "binary") {
    yield "GIT binary patch";
    yield* literal(now);
    return yield* literal(old);
  }
  const ended = (text: string): string => (text.includes(" ") ? `${text}\t` : text);
  yield `--- ${before ? ended(a) : "/dev/null"}`;
  yield `+++ ${after ? ended(b) : "/dev/null"}`;
  yield* diffLines(old, now);
}

/** A patch in which it was masked would not apply. Of a text, only the changed lines and those around them count. */
function showsSecret(comparison: Comparison, mask: Mask): boolean {
  if (mask.isEmpty) return false;
  const holdsOne = (bytes: Buffer): boolean => {
    const text = bytes.toString();
    return mask.inText(text) !== text;
  };
  const [old = Buffer.of(), now = Buffer.of()] = [comparison.before, comparison.after].map((side) =>
    contentOf(blobOf(side)),
  );
  if (old.equals(now) || !(holdsOne(old) || holdsOne(now))) return false;
  const isWhole = formOf(comparison) === "binary" || comparison.before?.kind !== comparison.after?.kind;
  return isWhole || holdsOne(Buffer.from([...diffLines(old, now)].join("\n"), "latin1"));
}

function blobOf(side: Side | undefined): Side | undefined {
  return side?.kind === "file" || side?.kind === "link" ? side : undefined;
}

function modeOf({ kind, mode }: Side): string {
  return kind === "link" ? "120000" : mode & 0o100 ? "100755" : "100644";
}

function objectId(content: Buffer | undefined): string {
  return content ? createHash("sha1").update(`blob ${content.length}\0`).update(content).digest("hex") : "0".repeat(40);
}

function quoted(name: string): string {
  const bytes = Buffer.from(onDisk(name)).toString("latin1");
  const escaped = bytes.replace(/[^ !#-[\]-~]/g, (byte) => `\\${byte.charCodeAt(0).toString(8).padStart(3, "0")}`);
  return escaped === bytes ? bytes : `"${escaped}"`;
}

function* literal(content: Buffer): Generator<string> {
  yield `literal ${content.length}`;
  const packed = deflateSync(content);
  for (let start = 0; start < packed.length; start += LENGTHS.length) {
    const bytes = packed.subarray(start, start + LENGTHS.length);
    const padded = Buffer.concat([bytes], Math.ceil(bytes.length / 4) * 4);
    let line = LENGTHS.charAt(bytes.length - 1);
    for (let offset = 0; offset < padded.length; offset += 4)
      for (let power = 4; power >= 0; power--)
        line += BASE_85[Math.floor(padded.readUInt32BE(offset) / 85 ** power) % 85];
    yield line;
  }
  yield "";
}
