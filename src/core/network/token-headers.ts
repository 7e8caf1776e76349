import { parseEndpoint } from "../policy/endpoint.ts";
import { knownSecrets } from "../secrets/known.ts";
import type { SecretSources } from "../secrets/secret.ts";
import { type Header, tokensAt } from "./tokens.ts";

/** The headers that carry the policy's tokens for a URL's host, as stand-ins. For a caller that cannot set any itself. */
export function tokenHeaders(sources: SecretSources, url: string): Header[] {
  const named = sources.policy.settings.secrets;
  if (Object.keys(named).length === 0) return [];
  const headers = tokensAt(knownSecrets(sources).secrets, parseEndpoint(url)).flatMap(({ name, standIn }): Header[] => {
    const use = named[name];
    if (typeof use !== "object") return [];
    return [use.header ? [use.header, standIn] : ["Authorization", `Bearer ${standIn}`]];
  });
  return [...new Map(headers)];
}
