import type { Verdict } from "../model/decision.ts";
import type { NetworkEffect } from "../model/effect.ts";
import { alternatives, starMatcher } from "./glob.ts";
import { pathReadings, type Reading, readingsOf } from "./request-readings.ts";
import { isExcepted, type Mark, type Rule, type Ruling, rulingOf, stricterOf } from "./rule.ts";

/** What is known of the HTTP that a connection carries. */
export type Traffic = Pick<NetworkEffect, "request" | "proxied">;

/** A matcher for each segment; undefined stands for `**`. */
type Segments = readonly (RegExp | undefined)[];

const compiled = new WeakMap<Rule, { readonly written: Segments[]; readonly all: Segments[] }>();

export function boundsRequests({ methods, paths }: Pick<Rule, "methods" | "paths">): boolean {
  return methods !== undefined || paths !== undefined;
}

/** @example "GET,HEAD /v1/**" */
export function boundsText({ methods, paths }: Pick<Rule, "methods" | "paths">): string {
  return [methods?.join(), paths?.join()].filter(Boolean).join(" ");
}

/** Of the marks on a host, those that hold for some requests only. */
export function requestMarks(marks: readonly Mark[]): Mark[] {
  return marks.filter(({ rule }) => boundsRequests(rule) && !isExcepted(rule, marks));
}

/**
 * The strictest ruling on any way in which a server may read the request, so grants are read narrowly and bans widely.
 * What is not known counts against the request, unless the proxy will see it.
 */
export function rulingOnTraffic(marks: readonly Mark[], otherwise: Verdict, traffic: Traffic): Ruling {
  const bounded = requestMarks(marks);
  if (bounded.length === 0) return rulingOf(marks, otherwise);
  const whole = marks.filter(({ rule }) => !boundsRequests(rule));
  const given = (reading: Reading, assumed: readonly Verdict[]): Ruling =>
    rulingOf(
      [...whole, ...bounded.filter(({ rule }) => fits(rule, reading) ?? assumed.includes(rule.verdict))],
      otherwise,
    );
  // An `ask` rule can soften a refusal, so the worst case is sought both with the bans and without them.
  const assumptions: Verdict[][] = traffic.proxied ? [["allow", "ask"]] : [["ask", "deny"], []];
  const ruling = readingsOf(traffic.request ?? {})
    .flatMap((reading) => assumptions.map((assumed) => given(reading, assumed)))
    .reduce(stricterOf);
  if (ruling.rule) return boundsRequests(ruling.rule) ? { ...ruling, isOnRequest: true } : ruling;
  const grants = bounded.flatMap(({ rule }) => (rule.verdict === "allow" ? boundsText(rule) : []));
  if (grants.length === 0) return ruling;
  return { ...ruling, isOnRequest: true, note: `This host is open only to ${[...new Set(grants)].join(" and ")}.` };
}

/** Undefined where that depends on what is not known. */
function fits(rule: Rule, { method, path, isDerived }: Reading): boolean | undefined {
  const byMethod = !rule.methods || (method === undefined ? undefined : namesMethod(rule, method));
  const byPath = !rule.paths || (path === undefined ? undefined : namesPath(rule, path, isDerived));
  return byMethod === false || byPath === false ? false : byMethod && byPath;
}

/** Most servers answer `HEAD` by running the handler for `GET`. */
function namesMethod({ methods = [], verdict }: Rule, method: string): boolean {
  return methods.includes(method) || (verdict !== "allow" && method === "HEAD" && methods.includes("GET"));
}

/** A ban ignores case and empty segments, and covers all below what it names. */
function namesPath(rule: Rule, path: string, isDerived: boolean): boolean {
  const isBan = rule.verdict !== "allow";
  const split = (text: string): string[] =>
    isBan ? text.toLowerCase().split("/").filter(Boolean) : text.split("/").slice(1);
  let patterns = compiled.get(rule);
  if (!patterns) {
    const compile = (pattern: string): Segments =>
      [...split(pattern), ...(isBan ? ["**"] : [])].map((segment) => {
        if (segment === "**") return undefined;
        return segment === "*" ? /./s : starMatcher(segment);
      });
    const read = (rule.paths ?? []).flatMap(alternatives).map((text) => (pathReadings(text) ?? [text]).map(compile));
    patterns = { written: read.flatMap((each) => each.slice(0, 1)), all: read.flat() };
    compiled.set(rule, patterns);
  }
  const names = split(path);
  // A grant of `/a%2Fb` must hold where the server decodes it, and yet is no grant of `/a/b`.
  return (isBan || isDerived ? patterns.all : patterns.written).some((segments) => matches(segments, names));
}

/** Returns only to the latest `**`, so no path can make matching slow. */
function matches(segments: Segments, names: readonly string[]): boolean {
  let [at, next, star, taken] = [0, 0, -1, 0];
  while (next < names.length) {
    if (at < segments.length && !segments[at]) [star, taken] = [at++, next];
    else if (segments[at]?.test(names[next] as string)) [at, next] = [at + 1, next + 1];
    else if (star >= 0) [at, next] = [star + 1, ++taken];
    else return false;
  }
  return segments.slice(at).every((segment) => !segment);
}
