import { unescape as decodePercents } from "node:querystring";
import type { Effect } from "../../core/model/effect.ts";
import { requestTo } from "../../core/policy/request-readings.ts";

/** Some servers parse a file's URI and some cut off its scheme, so both readings are decided. */
export function resourceEffects(uri: string): Effect[] | undefined {
  const url = URL.parse(uri);
  if (url?.protocol === "http:" || url?.protocol === "https:")
    return [{ op: "network", target: uri, request: requestTo(uri) }];
  if (url?.protocol !== "file:") return undefined;
  const cut = uri.replace(/^\s*file:(\/\/)?/i, "");
  const readings = new Set([decodePercents(url.pathname), decodePercents(cut), cut]);
  return [...readings].map((target) => ({ op: "read", target }));
}
