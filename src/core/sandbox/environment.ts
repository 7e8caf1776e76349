import type { Environment } from "../os/places.ts";
import { starMatcher } from "../policy/glob.ts";
import { hasLogin } from "../secrets/address-logins.ts";
import { namedVariables } from "../secrets/known.ts";
import type { SecretSources } from "../secrets/secret.ts";
import { registryVariables } from "../secrets/settings/user-settings.ts";
import { isOrdinaryVariable } from "../secrets/variables.ts";

/** Variables that name a file or folder of certificates, which the command must be able to read. */
export const CERTIFICATE_VARIABLES: readonly string[] =
  "SSL_CERT_FILE SSL_CERT_DIR NODE_EXTRA_CA_CERTS REQUESTS_CA_BUNDLE CURL_CA_BUNDLE GIT_SSL_CAINFO PIP_CERT CARGO_HTTP_CAINFO".split(
    " ",
  );

export const PROXY_VARIABLES: readonly string[] =
  "http_proxy https_proxy HTTP_PROXY HTTPS_PROXY YARN_HTTP_PROXY YARN_HTTPS_PROXY".split(" ");

const oneOf = (...names: string[]): RegExp => new RegExp(`^(${names.join(" ").replaceAll(" ", "|")})$`);

/** These hold no credential, however their values look. */
const ALWAYS_PASSED = oneOf(
  "(|MAN|NODE_|PYTHON|PKG_CONFIG_|LD_LIBRARY_)PATH USER LOGNAME SHELL LANG LANGUAGE LC_[A-Z]+ TZ TERM LS_COLORS EDITOR VISUAL PAGER SOURCE_DATE_EPOCH",
  "GIT_(AUTHOR|COMMITTER)_(NAME|EMAIL|DATE) GIT_(EDITOR|PAGER) CC CXX (C|CXX|CPP|LD|MAKE|RUST|GO)FLAGS NODE_OPTIONS",
  "GO(PROXY|PRIVATE|SUMDB) (GITHUB|CI_COMMIT)_SHA",
  ...CERTIFICATE_VARIABLES,
);

/** These belong to the caller's shell, or lead to something that the sandbox replaces or does not have. */
const NEVER_PASSED = oneOf(
  "_ PWD OLDPWD SHLVL SHELLOPTS BASH\\w* ENV IFS PS[0-4] PROMPT_COMMAND HOME TMPDIR AMBIT_\\w* NODE_(CHANNEL_\\w+|UNIQUE_ID)",
  "(\\w+_)?(https?|all|no|HTTPS?|ALL|NO)_(proxy|PROXY) npm_config_(no)?proxy GIT_(CONFIG\\w*|ASKPASS|SSH\\w*|EXEC_PATH) GNUPGHOME",
  "SSH_\\w+ GPG_\\w+ DISPLAY WAYLAND_DISPLAY XAUTHORITY DBUS_\\w+ XDG_(RUNTIME_DIR|SESSION_\\w+) TMUX(_PANE)? STY",
);

export interface Variables {
  readonly passed: Readonly<Record<string, string>>;
  /** The names of those that may hold a secret, and that the command does not get. */
  readonly withheld: readonly string[];
}

/** What a confined command gets of its caller's environment. */
export function variablesFor(sources: SecretSources): Variables {
  const { env, policy } = sources;
  const listed = (policy.settings.sandbox.env ?? []).map(starMatcher);
  const standIns = new Map([
    ...registryVariables(env).map(({ name, text }) => [name, text] as const),
    ...namedVariables(sources).map(({ name, value, standIn = value }) => [name, standIn] as const),
  ]);
  const [passed, withheld] = [{} as Record<string, string>, [] as string[]];
  for (const [name, value] of definedIn(env)) {
    const isListed = !Object.hasOwn(policy.settings.secrets, name) && listed.some((pattern) => pattern.test(name));
    if (isListed) passed[name] = value;
    else if (standIns.has(name)) passed[name] = standIns.get(name) as string;
    else if (NEVER_PASSED.test(name)) continue;
    else if (ALWAYS_PASSED.test(name) ? !hasLogin(value) : isOrdinaryVariable(name, value)) passed[name] = value;
    else withheld.push(name);
  }
  return { passed, withheld };
}

/** The variables that a caller chose for a command. A value that is only for some hosts becomes its stand-in there too. */
export function withStandIns(chosen: Variables["passed"], sources: SecretSources): Variables["passed"] {
  const secrets = namedVariables(sources);
  const shown = (name: string, value: string): string =>
    (secrets.find((each) => each.name === name && each.value === value) ?? secrets.find((each) => each.value === value))
      ?.standIn ?? value;
  return Object.fromEntries(Object.entries(chosen).map(([name, value]) => [name, shown(name, value)]));
}

/** A `NODE_OPTIONS` that a session carried over has the preload already. */
export function withPreload(preload: string, nodeOptions = ""): string {
  const option = `--require ${JSON.stringify(preload)}`;
  return nodeOptions.includes(option) ? nodeOptions : `${option} ${nodeOptions}`.trimEnd();
}

/** Bash can export no other names. */
function definedIn(env: Environment): [string, string][] {
  return Object.entries(env).filter(
    (pair): pair is [string, string] => pair[1] !== undefined && /^[A-Za-z_]\w*$/.test(pair[0]),
  );
}
