import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import type { Environment } from "../os/places.ts";
import { starMatcher } from "../policy/glob.ts";

/** Variables that name a file or folder of certificates, which the command must be able to read. */
export const CERTIFICATE_VARIABLES: readonly string[] =
  "SSL_CERT_FILE SSL_CERT_DIR NODE_EXTRA_CA_CERTS REQUESTS_CA_BUNDLE CURL_CA_BUNDLE GIT_SSL_CAINFO PIP_CERT CARGO_HTTP_CAINFO".split(
    " ",
  );

export const PROXY_VARIABLES: readonly string[] =
  "http_proxy https_proxy HTTP_PROXY HTTPS_PROXY YARN_HTTP_PROXY YARN_HTTPS_PROXY".split(" ");

/** Variables that programs need to behave as they do outside the sandbox. None holds a credential. */
const PASSED = [
  "PATH USER LOGNAME SHELL LANG LANGUAGE LC_[A-Z]+ TZ TERM COLORTERM COLUMNS LINES NO_COLOR FORCE_COLOR CLICOLOR CI",
  "EDITOR VISUAL PAGER MANPATH SOURCE_DATE_EPOCH GIT_(AUTHOR|COMMITTER)_(NAME|EMAIL|DATE) GIT_(EDITOR|PAGER|TERMINAL_PROMPT)",
  "DEVELOPER_DIR SDKROOT MACOSX_DEPLOYMENT_TARGET",
  "CC CXX (C|CXX|CPP|LD|MAKE|RUST|GO)FLAGS PKG_CONFIG_PATH LD_LIBRARY_PATH NODE_(ENV|PATH|OPTIONS) NVM_(DIR|BIN) VOLTA_HOME",
  "PYTHON(PATH|HOME|UNBUFFERED|DONTWRITEBYTECODE|UTF8) VIRTUAL_ENV CONDA_(PREFIX|DEFAULT_ENV) (PY|RB)ENV_(ROOT|VERSION)",
  "RUSTUP_(HOME|TOOLCHAIN) RUST_BACKTRACE GO(ROOT|OS|ARCH|PROXY|SUMDB|PRIVATE|TOOLCHAIN) JAVA_HOME (ASDF|MISE)_DATA_DIR",
  "npm_config_registry NPM_CONFIG_REGISTRY YARN_(NPM_)?REGISTRY(_SERVER)? (PIP|UV)_(DEFAULT_|EXTRA_)?INDEX(_URL)? PIP_TRUSTED_HOST",
  "PIP_(FIND_LINKS|NO_INDEX|DEFAULT_TIMEOUT)",
  ...CERTIFICATE_VARIABLES,
].join(" ");

/** The variable for each tool's download cache, if that is not below `XDG_CACHE_HOME`. */
const CACHES = {
  npm_config_cache: "npm",
  YARN_GLOBAL_FOLDER: "yarn-global",
  BUN_INSTALL_CACHE_DIR: "bun",
  CARGO_HOME: "cargo",
  GOPATH: "go",
  GRADLE_USER_HOME: "gradle",
  NUGET_PACKAGES: "nuget",
};

/** Settings that may sit beside credentials: the variable that moves each file, its usual places, and its safe lines. */
const REGISTRY_SETTINGS = [
  {
    variable: "npm_config_userconfig",
    files: [".npmrc"],
    line: /^\s*((@[\w.-]+:)?registry|strict-ssl|ignore-scripts|save-exact|audit|fund)\s*=/,
  },
  {
    variable: "PIP_CONFIG_FILE",
    files: [".config/pip/pip.conf", ".pip/pip.conf"],
    line: /^\s*(\[\w+\]|(extra[-_])?index[-_]url|trusted[-_]host)/,
  },
];

function withoutLogins(text: string): string {
  return text.replace(/(?<=:\/\/)[^\s/]*@/g, "");
}

/** The part of the caller's environment that a confined command gets. `more` are names with `*` as wildcard. */
export function passedVariables(env: Environment, more: readonly string[] = []): Record<string, string> {
  const usual = new RegExp(`^(${PASSED.replaceAll(" ", "|")})$`);
  const wanted = more.map(starMatcher);
  const passed: Record<string, string> = {};
  for (const [name, value] of Object.entries(env)) {
    if (value === undefined) continue;
    if (wanted.some((pattern) => pattern.test(name))) passed[name] = value;
    else if (usual.test(name)) passed[name] = withoutLogins(value);
  }
  return passed;
}

export function cacheVariables(cacheFolder: string): Record<string, string> {
  const below = Object.entries(CACHES).map(([name, folder]) => [name, join(cacheFolder, folder)]);
  // With a fresh cache each project would look for a newer npm and pip, which the sandbox could not install.
  const quiet = { npm_config_update_notifier: "false", PIP_DISABLE_PIP_VERSION_CHECK: "1" };
  return { XDG_CACHE_HOME: cacheFolder, ...quiet, ...Object.fromEntries(below) };
}

/** A `NODE_OPTIONS` that a session carried over has the preload already. */
export function withPreload(preload: string, nodeOptions = ""): string {
  const option = `--require ${JSON.stringify(preload)}`;
  return nodeOptions.includes(option) ? nodeOptions : `${option} ${nodeOptions}`.trimEnd();
}

/** The user's choice of registries, less any login, from each settings file that the command may not read. */
export function registrySettings(
  home: string,
  isReadable: (file: string) => boolean,
): { variable: string; text: string }[] {
  return REGISTRY_SETTINGS.flatMap(({ variable, files, line }) => {
    const file = files.map((name) => join(home, name)).find((path) => existsSync(path));
    if (!file || isReadable(file)) return [];
    const lines = readFileSync(file, "utf8").split(/\r?\n/);
    return {
      variable,
      text: withoutLogins(
        `${lines
          .filter((each) => line.test(each))
          .map((each) => each.trim())
          .join("\n")}\n`,
      ),
    };
  });
}
