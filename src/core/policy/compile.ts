import { resolve } from "node:path";
import { VERDICTS } from "../model/decision.ts";
import { PolicyError } from "../model/errors.ts";
import { memoised } from "../model/lists.ts";
import { isPathOperation, type Operation } from "../model/operation.ts";
import { isWithin, startsAtHome } from "../model/paths.ts";
import type { CheckedDocument, RuleEntry } from "./document.ts";
import { alternatives, escapeGlob, literalRoot, splitAtWildcard } from "./glob.ts";
import { CREATED, GIT, IGNORED, REGISTRIES, TEMP, TOOLCHAINS } from "./placeholders.ts";
import { presumedRules } from "./presumed.ts";
import { boundsText } from "./request-rules.ts";
import type { Rule } from "./rule.ts";
import { socketPathIn, UNIX } from "./socket-rules.ts";

/** The facts about the machine that compiling needs. All folders are real paths. */
export interface Machine {
  readonly project: string;
  readonly home: string;
  /** Whether the project's file system is case-insensitive, so that `.ENV` is `.env`. */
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
  /** The name of the preset that it is. */
  readonly preset?: string;
  /** The sources that it extends, directly or not, by their places in its layer. */
  readonly bases?: readonly number[];
  /** Symlinks in this folder are not the policy author's, so grants there are not resolved through them. */
  readonly ignoresLinksIn?: string;
  /** From the system's or the user's policy, which hold in every project. */
  readonly isAbove?: boolean;
}

/** Patterns, once braces and exceptions are multiplied out, that one document may have for one operation. */
const MAX_PATTERNS = { trusted: 1_000_000, untrusted: 20_000 };

type Expansion = Pick<Rule, "patterns" | "except">;

/** The absolute patterns for a path rule's text: as written and, if a symlink is on the way, as resolved. */
function absolutePatterns(text: string, folder: string, machine: Machine): string[] {
  return alternatives(text).flatMap((choice) => {
    const inHome = startsAtHome(choice);
    const start = choice.startsWith("/") ? "" : escapeGlob(inHome ? machine.home : folder);
    const { root, rest } = splitAtWildcard(`${start}/${inHome ? choice.slice(1) : choice}`);
    const real = machine.realPath(root);
    const roots = root.includes("/..") || root === real ? [real] : [...new Set([resolve(root), real])];
    return roots.map((each) => (rest === "" ? escapeGlob(each) : resolve(escapeGlob(each), rest)));
  });
}

export function expandPath(text: string, folder: string, machine: Machine): Expansion {
  if (text === CREATED || text === IGNORED) return { patterns: [], except: [] };
  if (text === GIT) return { patterns: machine.gitFolders().map(escapeGlob), except: [] };
  if (text === TOOLCHAINS) return { patterns: machine.toolchains().map(escapeGlob), except: [] };
  if (text !== TEMP) return { patterns: absolutePatterns(text, folder, machine), except: [] };
  const temp = machine.tempFolders();
  const inside = [machine.project, machine.home].filter((own) => temp.some((each) => isWithin(own, each)));
  return { patterns: temp.map(escapeGlob), except: inside.map(escapeGlob) };
}

function expand(op: Operation, text: string, folder: string, machine: Machine): Expansion {
  if (isPathOperation(op)) return expandPath(text, folder, machine);
  const socket = op === "network" && socketPathIn(text);
  if (socket) return { patterns: absolutePatterns(socket, folder, machine).map((path) => UNIX + path), except: [] };
  return { patterns: text === REGISTRIES ? machine.registries() : [text], except: [] };
}

export function ignoringLinksIn(folder: string, machine: Machine): Machine {
  return { ...machine, realPath: (path) => (isWithin(resolve(path), folder) ? resolve(path) : machine.realPath(path)) };
}

/** One entry of a document's `exempt`. */
export type Exemption = Pick<Rule, "op" | "match" | "patterns" | "origin" | "name">;

/** A link in the project never carries an exemption: a branch or an agent could point it at any secret. */
export function compileExemptions(source: Source, op: Operation, machine: Machine): Exemption[] {
  const { document, label, folder, lines, untrusted } = source;
  return [(untrusted ? undefined : document.exempt?.[op]) ?? []].flat().map((match, index) => {
    const line = lines?.[`exempt.${op}.${index}`] ?? lines?.[`exempt.${op}`];
    const { patterns, except } = expand(op, match, folder, ignoringLinksIn(machine.project, machine));
    const origin = line ? `${label}:${line}` : label;
    // An exception has none of its own, and $TEMP without them would take in the project or the home folder.
    return {
      op,
      match,
      patterns: except.length > 0 ? [] : patterns,
      origin,
      name: `exempt.${op} ${match} (${origin})`,
    };
  });
}

/** The rules that one layer has for one operation. Each source's exemptions become exceptions to its bases' bans. */
export function compileLayer(layer: readonly Source[], op: Operation, machine: Machine): Rule[] {
  const exempted = layer.map((source) => compileExemptions(source, op, machine).flatMap(({ patterns }) => patterns));
  return layer.flatMap((source, place) => {
    const { preset } = source;
    const rules = compileRules(source, op, machine).map((rule) => (preset ? { ...rule, preset } : rule));
    const heir = layer.findLast(({ bases, untrusted }) => !untrusted && bases?.includes(place));
    if (!heir) return rules;
    const lifted = exempted.filter((_, other) => layer[other]?.bases?.includes(place)).flat();
    return rules.map((rule) => {
      if (rule.verdict === "allow") return rule;
      const ban = { ...rule, extendedBy: heir.label };
      const exempt = lifted.filter((pattern) => mayOverlap(rule, pattern));
      return exempt.length > 0 ? { ...ban, exempt, except: [...rule.except, ...exempt] } : ban;
    });
  });
}

/** False for paths in different trees, which keeps an exemption off the many bans that it cannot touch. */
function mayOverlap({ op, patterns }: Rule, exemption: string): boolean {
  if (!isPathOperation(op) || patterns.length === 0) return true;
  const rootOf = (pattern: string): string => literalRoot(pattern).normalize("NFC").toLowerCase();
  const root = rootOf(exemption);
  return patterns.map(rootOf).some((other) => isWithin(root, other) || isWithin(other, root));
}

/** The rules that one document has for one operation. */
export function compileRules(source: Source, op: Operation, given: Machine): Rule[] {
  const { document, label, folder, lines, untrusted, ignoresLinksIn } = source;
  // Most patterns share their root with others, and all presumed bans share their exceptions.
  const machine = { ...given, realPath: memoised(given.realPath) };
  const fromRoot = memoised((text) => expandPath(text, "/", machine).patterns);
  const forGrants = ignoresLinksIn ? ignoringLinksIn(ignoresLinksIn, machine) : machine;
  const limit = untrusted ? MAX_PATTERNS.untrusted : MAX_PATTERNS.trusted;
  let count = 0;
  const counted = (patterns: readonly string[]): readonly string[] => {
    count += patterns.length;
    if (count <= limit) return patterns;
    throw new PolicyError([
      { file: label, message: `Its ${op} rules expand to over ${limit} patterns. Use wildcards.` },
    ]);
  };

  return VERDICTS.filter((verdict) => !(untrusted && verdict === "allow")).flatMap((verdict) =>
    [document[verdict]?.[op] ?? []].flat().flatMap((entry: RuleEntry, index) => {
      const {
        match,
        except = [],
        reason,
        unless,
        methods,
        paths,
        when,
      } = typeof entry === "string" ? { match: entry } : entry;
      const exceptions = [except].flat().flatMap((text) => counted(expand(op, text, folder, machine).patterns));
      const key = `${verdict}.${op}`;
      const bounds = methods || paths ? { methods, paths } : undefined;
      return [match].flat().flatMap((text, place): Rule[] => {
        const line = lines?.[`${key}.${index}.match.${place}`] ?? lines?.[`${key}.${index}`] ?? lines?.[key];
        const origin = line ? `${label}:${line}` : label;
        const own = expand(op, text, folder, verdict === "allow" ? forGrants : machine);
        const expansion = { patterns: counted(own.patterns), except: counted([...own.except, ...exceptions]) };
        const rule: Rule = {
          verdict,
          op,
          match: text,
          ...expansion,
          ...bounds,
          ...(when !== undefined && { when }),
          reason,
          origin,
          name: `${key} ${text}${bounds ? ` ${boundsText(bounds)}` : ""} (${origin})`,
          untrusted,
        };
        if (!unless || verdict !== "deny" || (op !== "read" && op !== "write")) return [rule];
        return presumedRules(rule, [except].flat(), (each) => counted(fromRoot(each)));
      });
    }),
  );
}

/** Whether a project's trusted policy has `root: cwd`. */
export function startsFromCwd(sources: readonly Source[]): boolean {
  return sources.some(({ document, untrusted, isAbove }) => document.root === "cwd" && !untrusted && !isAbove);
}
