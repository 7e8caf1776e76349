import { domainToUnicode } from "node:url";
import { parseEndpoint } from "../endpoint.ts";

const MOST_CHARACTERS = 100_000;
/** Another scheme may ignore its host, as `file://example.com/notes` does. */
const AUTHORITY = /^(?:https?|wss?):\/\/([^/?#]*)/i;
const HOST_AND_PORT = /^([\p{L}\p{M}\p{N}_.-]{1,254}|\[[\da-f:.]+\])(?::\d+)?$/iu;
/** The two standards for names outside ASCII map these letters to different hosts. */
const DISPUTED_LETTERS = /[ßς]/;

/** A web address's host, in lower case and ASCII. Throws where two clients might connect to different hosts. */
export function hostOf(url: string): string {
  if (url.length > MOST_CHARACTERS) throw new Error(`the URL is longer than ${MOST_CHARACTERS} characters`);
  if (/\p{Cc}/u.test(url)) throw new Error("the URL holds a line break or another control character");
  const authority = AUTHORITY.exec(url)?.[1];
  if (authority === undefined) throw new Error("the URL must start with http://, https://, ws:// or wss://");
  if (authority.includes("@")) throw new Error("the URL has a user name before its host");

  const written = HOST_AND_PORT.exec(authority)?.[1]?.toLowerCase().replace(/\.$/, "");
  if (!written || written.split(".").includes("") || !URL.canParse(url)) throw new Error("the URL has no plain host");
  const { host } = parseEndpoint(url);
  const isPlain = host === written || host.startsWith("[") || domainToUnicode(host) === written;
  if (!isPlain || DISPUTED_LETTERS.test(written)) throw new Error(`clients read this host differently: write ${host}`);
  return host;
}
