import type { Environment } from "../../core/os/places.ts";
import type { AgentNeeds } from "./known-agents.ts";

/** As in `ANTHROPIC_BASE_URL=…`, `base_url = "…"` and `"baseURL": "…"`. */
const ADDRESS = /base[_-]?url["']?\s*[:=]\s*["']?(https?:\/\/[^\s"',}\\]+)/gi;
/** Codex, Qwen Code and OpenCode name the variable that holds a key. */
const KEY_VARIABLE = /(?:env_?key["']?\s*[:=]\s*["']?|\{env:)(\w+)/gi;
const SETTING_OPTION = /^(-c|--config|--settings|--[\w-]*base-url)=/;

/**
 * The variables and hosts by which a known agent reaches its model. Only the user's own `settings` and options
 * count: neither a repository nor a prompt may choose where a login goes.
 */
export function modelAccess(
  needs: AgentNeeds,
  env: Environment,
  settings: string,
  args: readonly string[],
): { variables: Record<string, string>; hosts: string[] } {
  const options = args.map((word, at) => (SETTING_OPTION.test(`${args[at - 1]}=`) ? `${args[at - 1]}=${word}` : word));
  const texts = [settings, ...options.filter((word) => SETTING_OPTION.test(word))];
  const defined = Object.entries(env).filter((pair): pair is [string, string] => pair[1] !== undefined);
  const own = defined.filter(([name]) => needs.variables.test(name));
  const named = found(KEY_VARIABLE, [...texts, ...own.map(([, value]) => value)]);
  const variables = [...own, ...defined.filter(([name]) => named.includes(name))];
  const addresses = found(ADDRESS, [...texts, ...variables.map((pair) => pair.join("="))]).flatMap((text) => {
    const url = URL.parse(text);
    return url ? `${url.hostname}:${url.port || (url.protocol === "https:" ? 443 : 80)}` : [];
  });
  return {
    variables: { ...Object.fromEntries(variables), ...needs.setVariables },
    hosts: [...new Set([...needs.hosts, ...addresses])],
  };
}

function found(pattern: RegExp, texts: readonly string[]): string[] {
  return texts.flatMap((text) =>
    [...text.replace(/^\s*(#|\/\/).*/gm, "").matchAll(pattern)].map(([, match = ""]) => match),
  );
}
