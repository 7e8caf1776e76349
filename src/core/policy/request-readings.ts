import type { HttpRequest } from "../model/effect.ts";

/** One way in which a server may understand a request. What is not known is undefined. */
export interface Reading {
  readonly method: string | undefined;
  readonly path: string | undefined;
  /** The path is not the one that was sent, but what some server makes of it. */
  readonly isDerived: boolean;
}

/** Gateways in the style of CGI take `_` in a name for `-`. */
const METHOD_OVERRIDE = /^x[-_](http[-_]method([-_]override)?|method[-_]override)$/i;
const PATH_OVERRIDE = /^x[-_](original|rewrite)[-_]ur[il]$/i;
const MOST_READINGS = 64;

/** What servers and the gateways before them do to a path, in any order and number. */
const REWRITES: readonly ((path: string) => string)[] = [
  (path) => decoded(path),
  (path) => path.replaceAll("\\", "/"),
  (path) => path.replace(/;[^/]*/g, ""),
  (path) => path.replace(/\/{2,}/g, "/"),
  (path) => path.replace(/^\/{2,}[^/]*\/?/, "/"),
  (path) => path.replace(/[\0?#].*/s, ""),
  (path) => path.split("/").map(trimmed).join("/"),
  withoutDotSegments,
];

export function overridesRequest(header: string): boolean {
  return METHOD_OVERRIDE.test(header) || PATH_OVERRIDE.test(header);
}

/** Decodes the escapes that need not be there. Some servers route before they decode, so this is what is sent. */
export function plainPath(path: string): string {
  return path.replace(/%[\da-f]{2}/gi, (code) => (/[\w~-]|\./.test(decoded(code)) ? decoded(code) : code));
}

/** The form in which paths and patterns are compared: decoded, but for the characters that can divide a path. */
function comparablePath(path: string): string {
  return path.replace(/%(?:00|2[35f]|3[bf]|5c)|(?:%(?!00|2[35f]|3[bf]|5c)[\da-f]{2})+/gi, (codes) =>
    /^%(?:00|2[35f]|3[bf]|5c)/i.test(codes) ? codes.toUpperCase() : decoded(codes),
  );
}

/** A comparable path, then all that servers may make of it. Undefined if that is too much to list. */
export function pathReadings(path: string): string[] | undefined {
  const paths = new Set([comparablePath(path)]);
  for (const each of paths) {
    for (const rewrite of REWRITES) paths.add(rewrite(each));
    if (paths.size > MOST_READINGS) return undefined;
  }
  return [...paths];
}

/** The request's own method and path, each followed by those that it asks the server to take in their place. */
function statedIn({ method, path, headers = [] }: HttpRequest): Record<"methods" | "paths", (string | undefined)[]> {
  const valuesOf = (names: RegExp): string[] => headers.flatMap(([name, value]) => (names.test(name) ? value : []));
  const query = new URLSearchParams(path?.replace(/^[^?]*/, "").replaceAll(";", "&"));
  const inQuery = [...query].flatMap(([name, value]) => (/^[_.]method$/i.test(name) ? value : []));
  const overrides = [...valuesOf(METHOD_OVERRIDE), ...inQuery].flatMap((value) => value.split(","));
  const paths = [path, ...valuesOf(PATH_OVERRIDE).map((value) => value.replace(/^(\w+:\/\/[^/]*)?\/?/, "/"))];
  return {
    methods: [...new Set([method, ...overrides].map((each) => each?.trim().toUpperCase()))],
    paths: [...new Set(paths.map((each) => each?.replace(/\?.*/s, "")))],
  };
}

export function readingsOf(request: HttpRequest): Reading[] {
  const { methods, paths } = statedIn(request);
  const read = paths.flatMap((stated) =>
    ((stated && pathReadings(stated)) || [undefined]).map((path, index) => ({ path, isDerived: index > 0 })),
  );
  if (methods.length * read.length > MOST_READINGS * 4) return readingsOf({});
  return methods.flatMap((method) => read.map((each) => ({ method, ...each })));
}

/** @example "POST /v1/orders" */
export function requestText(request: HttpRequest): string {
  const { methods, paths } = statedIn(request);
  const shown = paths.map((path) => (path === undefined ? "any path" : plainPath(path)));
  return `${methods.map((method) => method ?? "any method,").join(" or ")} ${shown.join(" or ")}`;
}

/** The request for an `http` or `https` URL. Any other target names a bare connection. */
export function requestTo(target: string, method = "GET", headers?: HttpRequest["headers"]): HttpRequest | undefined {
  const url = /^https?:\/\//i.test(target) ? URL.parse(target) : null;
  return url ? { method, path: plainPath(url.pathname) + url.search, headers } : undefined;
}

function decoded(text: string): string {
  return text.replace(/(?:%[\da-f]{2})+/gi, (codes) => Buffer.from(codes.replaceAll("%", ""), "hex").toString());
}

/** Windows drops dots and spaces from the end of a name. */
function trimmed(segment: string): string {
  let end = segment.length;
  while (end > 0 && /[.\s]/.test(segment.charAt(end - 1))) end--;
  return end === 0 ? segment.trim() : segment.slice(0, end);
}

function withoutDotSegments(path: string): string {
  const kept: string[] = [];
  for (const segment of path.split("/").slice(1)) {
    if (segment === "..") kept.pop();
    else if (segment !== ".") kept.push(segment);
  }
  return `/${kept.join("/")}`;
}
