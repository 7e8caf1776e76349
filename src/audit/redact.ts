import { shellQuote } from "../model/text.ts";

export const REDACTED = "[redacted]";

// Every repetition below is bounded or cannot fail once it has begun, so time is linear in the text.

const SECRET_WORD =
  "pass(?:word|wd|phrase)|(?<![a-z])pass|[_-]pwd|secret|token|credentials?|(?:api|access|private|secret|account|license)key|[_-]key|(?<![a-z])auth";
const TOKEN_PREFIX =
  "gh[pousr]_|github_pat_|glpat-|npm_|pypi-|hf_|xox[a-z]-|xapp-|sk-|[sr]k_(?:live|test)_|whsec_|AKIA|ASIA|AIza|ya29\\.|SG\\.|dop_v1_|eyJ";
/** Programs that take a password after a one-letter option. */
const PASSWORD_OPTIONS = {
  "mysql\\w{0,5}|mariadb": "-p",
  "sshpass|login|mongo\\w{0,7}": "-p[ \\0]?",
  "redis-cli": "-a[ \\0]",
};

/** A space, or the mark that `redactWords` puts between words. */
const GAP = "[ \\t\\0]";
/** A shell word up to any substitution: redaction must never hide a command that runs. */
const VALUE = `(?:'[^'\\n\\0]+|\\\\?"(?!\\$)(?:[^"\`$\\n\\0]|\\$(?!\\()){1,4096}|(?![$=])[^\\s\\0"'\`;&|<>()]+)`;

/** In each, the first group stays and the rest of the match is the secret. */
const SECRETS: readonly (readonly [source: string, flags?: string])[] = [
  ["(-----BEGIN [A-Z ]{0,20}PRIVATE KEY[A-Z ]{0,6}-----)(?:[\\w+/=\\s\\\\:,]|-(?!-)){1,16384}"],
  ["(://[^\\s\\0/:@]{0,256}:)[^\\s\\0/]{1,2048}(?=@)"],
  ["(https?://)[\\w%.~-]{16,2048}(?=(?::[^\\s\\0/@]{0,32})?@)", "i"],
  ["(hooks\\.slack\\.com/\\w{1,16}/|discord(?:app)?\\.com/api/webhooks/|api\\.telegram\\.org/bot)[\\w/:-]+"],
  ["([?&](?:key|sig|code|jwt|pwd|session_?id|[\\w-]{0,16}signature)=)[^\\s\\0&#\"'`;|<>()]+", "i"],
  [
    `((?:authorization|cookie|api-?key|private-token|x-[\\w-]{0,24}(?:token|key|secret|auth)):[ \\t]{0,4}(?:(?:bearer|basic|token) )?)(?![$ ]|(?:bearer|basic|token) )(?:[^\\n\\0"'\`$;|&]|; (?=[\\w.-]{1,64}=)){1,8192}`,
    "i",
  ],
  ["(\\bbearer )[\\w.~+/=-]{8,}", "i"],
  [`((?:${SECRET_WORD})(?:_\\w{1,24})?(?:=| = |\\\\?["'] ?: ?))${VALUE}`, "i"],
  [`((?:^|[\\n{,])[ \\t]{0,16}[\\w-]{0,32}(?:${SECRET_WORD}): )${VALUE}`, "i"],
  [`((?:(?<![\\w-])--?|\\bset${GAP})[\\w./:-]{0,64}?(?:${SECRET_WORD})${GAP}{1,8})(?!-)${VALUE}`, "i"],
  [`(${GAP}(?:-[a-zA-Z]{0,4}[uU]|--(?:proxy-)?user)[ \\0=]?["']?[\\w.@+-]{0,128}:)(?!\\d{1,5}\\s|//)${VALUE}`],
  ...Object.entries(PASSWORD_OPTIONS).map(
    ([program, option]) => [`(\\b(?:${program})(?=${GAP})[^\\n;|&]{0,200}?${GAP}${option})${VALUE}`] as const,
  ),
  [`((?<![A-Za-z0-9_-]))(?:${TOKEN_PREFIX})(?=[\\w.-]{0,64}[A-Z0-9])[\\w.-]{16,}`],
];
const PATTERNS = SECRETS.map(([source, flags = ""]) => new RegExp(source, `g${flags}`));

/** Each pattern needs one of these, in plain text and in JSON alike. Most text has none, and is passed at once. */
const HINT =
  /:\/\/|pass|pwd|secret|token|cred|key|auth|cookie|bearer|sig|code=|jwt|id=|hooks[./]|telegram|-[a-z]{0,4}u|mysql|maria|login|mongo|redis|gh[pousr]_|_pat_|glpat|npm_|pypi-|hf_|xox|xapp|sk-|k_live|k_test|whsec|akia|asia|aiza|ya29|sg\.|dop_|eyj/i;
const SECRET_NAME = new RegExp(`(?:${SECRET_WORD}|authorization|cookie)$`, "i");

export function mayHoldSecret(text: string): boolean {
  return HINT.test(text);
}

/** Whether a variable, header or field of this name holds a secret. */
export function isSecretName(name: string): boolean {
  return SECRET_NAME.test(name);
}

/** Replaces the passwords, tokens and keys that can be told by their form or by the name before them. */
export function redact(text: string): string {
  if (!mayHoldSecret(text)) return text;
  return PATTERNS.reduce((rest, pattern) => rest.replace(pattern, hide), text);
}

/** Keeps the quotes around a secret, so that a redacted command still parses. */
function hide(match: string, kept: string): string {
  const quote = /^(?:'|\\?")/.exec(match.slice(kept.length))?.[0] ?? "";
  return `${kept}${quote}${REDACTED}${quote.length === 2 && match.endsWith("\\") ? "\\" : ""}`;
}

/** Redacts the words of a command, where one word can mark the next as a secret. */
export function redactWords(words: readonly string[]): string[] {
  const quoted = words.map((word) => shellQuote(word.replaceAll("\0", " ")));
  const inContext = redact(quoted.join("\0")).split("\0");
  return words.map((word, index) => {
    const alone = redact(word);
    return alone !== word || inContext[index] === quoted[index] ? alone : REDACTED;
  });
}
