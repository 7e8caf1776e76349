import type { HttpRequest } from "../model/effect.ts";
import { overridesRequest, requestTo } from "../policy/request-readings.ts";
import type { Invocation } from "./invocation.ts";
import type { Arguments } from "./options.ts";
import { known, startOf, type Value } from "./value.ts";

/** The request that a program sends to a URL, as far as its options show. `isWhole` is false of a URL's start. */
export type RequestReader = (url: string, isWhole: boolean) => HttpRequest | undefined;

const CURL_BODY = "-[dF] --data --data-ascii --data-binary --data-raw --data-urlencode --json --form --form-string";

export function curlRequest(call: Invocation, given: Arguments): RequestReader {
  const isUpload = given.has("-T --upload-file");
  const sendsBody = given.has(CURL_BODY) && !given.has("-G --get");
  const usual = given.has("-I --head") ? "HEAD" : isUpload ? "PUT" : sendsBody ? "POST" : "GET";
  const read = reader(call, given, given.value("-X --request") ?? usual, "-H --header");
  // An upload's name is added to a folder's URL, and with --get the data becomes the query.
  const hasQuery = !sendsBody && given.values(CURL_BODY).some((data) => /[@%]|method/i.test(known(data) ?? "@"));
  const isPathHidden = (url: string): boolean =>
    hasQuery || given.has("--path-as-is") || /[{[]/.test(url.replace(/\/\/\[/, "")) || (isUpload && isFolder(url));
  return (url, isWhole) => read(url, isWhole && !isPathHidden(url));
}

export function wgetRequest(call: Invocation, given: Arguments): RequestReader {
  const usual = given.has("--spider") ? "HEAD" : given.has("--post-data --post-file") ? "POST" : "GET";
  return reader(call, given, given.value("--method") ?? usual, "--header");
}

function isFolder(url: string): boolean {
  return URL.parse(url)?.pathname.endsWith("/") ?? true;
}

function reader(call: Invocation, given: Arguments, method: Value, headerOption: string): RequestReader {
  const lines = given.values(headerOption);
  const headers = lines.map((line) => /^([\w-]+)[:;]\s*(.*)$/.exec(startOf(line))?.slice(1) as [string, string]);
  const hidesHeader = headers.some(
    (header, at) => !header || /^host$/i.test(header[0]) || (overridesRequest(header[0]) && !known(lines[at])),
  );
  const isUnread =
    hidesHeader ||
    !/^[A-Z]+$/i.test(known(method) ?? "") ||
    given.options.some(({ role }) => role === "script") ||
    given.values("-[Abe] --user-agent --cookie --referer").some((text) => /[\r\n]/.test(startOf(text))) ||
    call.analysis.effects.some(({ op, by }) => op === "unknown" && by === call.cause.by);
  return (url, isWhole) => {
    const request = isUnread ? undefined : requestTo(url, known(method), headers);
    // Programs differ on whether they tidy these away before they send a path.
    return request && (!isWhole || /\\|%2e|\s/i.test(url)) ? { ...request, path: undefined } : request;
  };
}
