import { resolve } from "node:path";
import { VERDICTS } from "../model/decision.ts";
import { isPathOperation, type Operation } from "../model/operation.ts";
import { isWithin } from "../model/paths.ts";
import type { CheckedDocument } from "./document.ts";
import { alternatives, escapeGlob, splitAtWildcard } from "./glob.ts";
import { CREATED, GIT, REGISTRIES, TEMP, TOOLCHAINS } from "./placeholders.ts";
import type { Rule } from "./rule.ts";

/** What compiling needs to know of the machine. All folders are real paths. */
export interface Machine {
  readonly project: string;
  readonly home: string;
  /** Whether the project's disk takes `.ENV` for `.env`. */
  readonly ignoresCase: boolean;
  realPath(path: string): string;
  tempFolders(): readonly string[];
  gitFolders(): readonly string[];
  toolchains(): readonly string[];
  registries(): readonly string[];
}

/** One document of a policy, with where it came from. */
export interface Source {
  readonly document: CheckedDocument;
  /** A file's short name, or a word such as `policy` for an object. */
  readonly label: string;
  /** Where its relative paths start. */
  readonly folder: string;
  readonly lines?: Readonly<Record<string, number>>;
  readonly untrusted?: true;
}

type Expansion = Pick<Rule, "patterns" | "except">;

/** The absolute patterns for a path rule's text: as written and, where a link is on the way, as resolved. */
function absolutePatterns(text: string, folder: string, machine: Machine): string[] {
  return alternatives(text).flatMap((choice) => {
    const inHome = choice === "~" || choice.startsWith("~/");
    const start = choice.startsWith("/") ? "" : escapeGlob(inHome ? machine.home : folder);
    const { root, rest } = splitAtWildcard(`${start}/${inHome ? choice.slice(1) : choice}`);
    const real = machine.realPath(root);
    const roots = root.includes("/..") || root === real ? [real] : [...new Set([resolve(root), real])];
    return roots.map((each) => (rest === "" ? escapeGlob(each) : resolve(escapeGlob(each), rest)));
  });
}

export function expandPath(text: string, folder: string, machine: Machine): Expansion {
  if (text === CREATED) return { patterns: [], except: [] };
  if (text === GIT) return { patterns: machine.gitFolders().map(escapeGlob), except: [] };
  if (text === TOOLCHAINS) return { patterns: machine.toolchains().map(escapeGlob), except: [] };
  if (text !== TEMP) return { patterns: absolutePatterns(text, folder, machine), except: [] };
  const temp = machine.tempFolders();
  const inside = [machine.project, machine.home].filter((own) => temp.some((each) => isWithin(own, each)));
  return { patterns: temp.map(escapeGlob), except: inside.map(escapeGlob) };
}

function expand(op: Operation, text: string, folder: string, machine: Machine): Expansion {
  if (isPathOperation(op)) return expandPath(text, folder, machine);
  return { patterns: text === REGISTRIES ? machine.registries() : [text], except: [] };
}

/** The rules that one document has for one operation. */
export function compileRules(source: Source, op: Operation, machine: Machine): Rule[] {
  const { document, label, folder, lines, untrusted } = source;
  return VERDICTS.filter((verdict) => !(untrusted && verdict === "allow")).flatMap((verdict) =>
    [document[verdict]?.[op] ?? []].flat().flatMap((entry, index) => {
      const { match, except = [], reason } = typeof entry === "string" ? { match: entry } : entry;
      const exceptions = [except].flat().flatMap((text) => expand(op, text, folder, machine).patterns);
      const key = `${verdict}.${op}`;
      return [match].flat().map((text, place): Rule => {
        const line = lines?.[`${key}.${index}.match.${place}`] ?? lines?.[`${key}.${index}`] ?? lines?.[key];
        const origin = line ? `${label}:${line}` : label;
        const { patterns, except: own } = expand(op, text, folder, machine);
        const name = `${key} ${text} (${origin})`;
        return { verdict, op, match: text, patterns, except: [...own, ...exceptions], reason, origin, name, untrusted };
      });
    }),
  );
}
