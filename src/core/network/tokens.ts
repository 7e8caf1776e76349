import type { HttpRequest } from "../model/effect.ts";
import { isLoopbackName } from "../os/proxy-variables.ts";
import { type Endpoint, parseEndpoint } from "../policy/endpoint.ts";
import { namesEndpoint, parseHostPattern } from "../policy/network-rules.ts";
import { readingsOf } from "../policy/request-readings.ts";
import { Replacer } from "../secrets/replacer.ts";
import type { Secret } from "../secrets/secret.ts";
import { base64SpellingsOf, spellingsOf } from "../secrets/spellings.ts";

export type Header = readonly [name: string, value: string];

/** A secret that Ambit puts into requests. */
export type Token = Secret & { readonly standIn: string };

/** The part of a request that takes tokens. A body never does: hosts store and publish what is in one. */
export interface RequestHead {
  readonly path: string;
  readonly headers: readonly Header[];
}

export interface Exchange extends RequestHead {
  /** Turns the values in the answer back into stand-ins. */
  readonly mask: Replacer;
}

const CODINGS = ["gzip", "x-gzip", "deflate", "br"];

export function tokensAt(secrets: readonly Secret[], endpoint: Endpoint): Token[] {
  return secrets.filter(
    (secret): secret is Token => !!secret.standIn && secret.hosts.some((host) => namesEndpoint(host, endpoint)),
  );
}

/** Whether a token goes with this method. A request cannot ask the server to take another in its place. */
export function isForMethod({ methods }: Token, request: HttpRequest | undefined): boolean {
  return !methods || readingsOf(request ?? {}).every(({ method = "" }) => methods.includes(method));
}

/** A program chooses its scheme, so plain HTTP must stay on this machine or go to a port that was named for it. */
export function maySend({ hosts }: Token, url: URL): boolean {
  if (url.protocol === "https:" || isLoopbackName(url.hostname)) return true;
  const endpoint = parseEndpoint(url.origin);
  const namesPort = (host: string): boolean => parseHostPattern(host)?.port === endpoint.port;
  return endpoint.port !== 443 && hosts.some((host) => namesPort(host) && namesEndpoint(host, endpoint));
}

/** Puts the values of `sent` into a request, and prepares to take those of all the host's `tokens` out of its answer. */
export function exchange(tokens: readonly Token[], sent: readonly Token[], { path, headers }: RequestHead): Exchange {
  const masked = tokens.flatMap(({ value, standIn }) =>
    [...spellingsOf(value), ...base64SpellingsOf(value)].map((spelling): [string, string] => [spelling, standIn]),
  );
  const filled = (text: string, encode: (value: string) => string): string =>
    sent.reduce((result, { standIn, value }) => result.replaceAll(standIn, () => encode(value)), text);
  const inLogin = (login: string): string => {
    const text = Buffer.from(login, "base64").toString("latin1");
    const real = filled(text, asBytes);
    if (real === text) return login;
    masked.push([btoa(real), login]);
    return btoa(real);
  };
  const inHeader = ([name, value]: Header): Header => {
    if (name.toLowerCase() === "accept-encoding") return [name, readableCodings(value)];
    return [name, filled(value.replace(/(?<=^basic +)[\w+/]+=*$/i, inLogin), asBytes)];
  };
  return { path: filled(path, inUrl), headers: headers.map(inHeader), mask: new Replacer(masked) };
}

/** Node holds a header as one character a byte. */
export function maskedHeader(text: string, mask: Replacer): string {
  return mask.inBytes(Buffer.from(text, "latin1")).toString("latin1");
}

/** The codings of a body, in the order applied. Throws for one in which a value could pass unseen. */
export function codingsIn(header: string | null | undefined): string[] {
  const codings = !header || /^identity$/i.test(header) ? [] : header.toLowerCase().split(/\s*,\s*/);
  if (codings.every((coding) => CODINGS.includes(coding))) return codings;
  throw new Error("The answer is compressed in a way that Ambit cannot search for secrets.");
}

function readableCodings(accepted: string): string {
  const readable = accepted.split(/\s*,\s*/).filter((each) => CODINGS.includes(each.replace(/\s*;.*/, "")));
  return readable.join(", ") || "identity";
}

function asBytes(value: string): string {
  return Buffer.from(value).toString("latin1");
}

function inUrl(value: string): string {
  return encodeURIComponent(value).replaceAll("%3A", ":");
}
