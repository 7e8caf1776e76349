import type { Analysis } from "./analysis.ts";
import type { State } from "./state.ts";
import { known, someNumber, type Value, vague } from "./value.ts";

const NUMERIC = /^(?:[$!?#]|RANDOM|SRANDOM|SECONDS|EPOCHSECONDS|BASHPID|PPID|UID|EUID|LINENO|PIPESTATUS)$/;

/** Variables by which a shell, a loader or a known program is made to run other code or to act elsewhere. */
const STEERING = new RegExp(
  `^(?:${[
    "PATH|HOME|SHELL|ENV|CDPATH|GLOBIGNORE|EXECIGNORE|SHELLOPTS|BASHOPTS|BASH_\\w+|PS[0-4]|DIRSTACK|PROMPT_COMMAND|ZDOTDIR",
    "FPATH|HISTFILE|POSIXLY_CORRECT|LD_\\w+|DYLD_\\w+|GCONV_PATH|LOCPATH|GLIBC_TUNABLES|HOSTALIASES",
    "XDG_(?:CONFIG|STATE)_\\w+|GIT_\\w+|GH_(?:HOST|CONFIG_DIR|PATH)|\\w*(?:PAGER|EDITOR|BROWSER|ASKPASS)|VISUAL|LESS\\w*|MAN\\w*OPT",
    "NODE_OPTIONS|NODE_PATH|PYTHON(?:PATH|HOME|STARTUP)|PERL5\\w+|RUBY(?:OPT|LIB)|\\w*JAVA\\w*_OPTIONS|AWK\\w*PATH",
    "(?:npm_config|NPM_CONFIG)_\\w+|RIPGREP_CONFIG_PATH|(?:GREP|TAR)_OPTIONS|TAPE|GZIP|BZIP2?|XZ_\\w+|(?:UN)?ZIP(?:OPT)?",
    "RSYNC_\\w+|CURL_HOME|\\w*WGETRC|SSLKEYLOGFILE|OPENSSL_\\w+|GNUPGHOME|\\w+_(?:proxy|PROXY)|SIMPLE_BACKUP_SUFFIX|AMBIT_\\w+",
  ].join("|")})$`,
);
const HARMLESS =
  /^(?:GIT_(?:(?:AUTHOR|COMMITTER)_\w+|TERMINAL_PROMPT|OPTIONAL_LOCKS|MERGE_AUTOEDIT|CONFIG_NOSYSTEM|LFS_SKIP_SMUDGE|SHA|HASH|COMMIT|BRANCH|TAG|ROOT|REV|REF|STATUS)|no_proxy|NO_PROXY|BASH_REMATCH)$/;

export function changesWhatRuns(name: string, value: Value | undefined, { surroundings }: Analysis): boolean {
  if (/^(?:cd|f)?path$/.test(name)) return surroundings.variables.SHELL?.endsWith("zsh") ?? false;
  if (!STEERING.test(name) || HARMLESS.test(name)) return false;
  return !(/(?:PAGER|EDITOR|VISUAL)$/.test(name) && isIdleCommand(known(value)));
}

/** Whether this is a value that people set as a pager or editor to turn it off. */
export function isIdleCommand(text: string | undefined): boolean {
  return text !== undefined && /^(?:|cat|true|false|:)$/.test(text);
}

/** A variable that the command has not set. The agent's shell may hold others than this process does. */
export function inheritedValue(name: string, state: State, { surroundings }: Analysis): Value {
  if (name === "PWD") return state.cwd ?? vague("$PWD");
  if (name === "@") return { ...vague("$@"), many: true };
  if (NUMERIC.test(name)) return someNumber(`$${name}`);
  return (Object.hasOwn(surroundings.variables, name) ? surroundings.variables[name] : undefined) ?? vague(`$${name}`);
}

/** Bash maintains these variables itself, whatever a command assigns to them. */
export function isSetByShell(name: string): boolean {
  return name === "_" || name === "FUNCNAME" || name === "GROUPS" || NUMERIC.test(name);
}
