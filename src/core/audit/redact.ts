import type { AuditRecord } from "../model/record.ts";
import { shellQuote } from "../model/text.ts";

export const REDACTED = "[redacted]";

const SECRET_WORD =
  "pass(?:word|wd|phrase)|(?<![a-z])pass|[_-]pwd|secret|token|credentials?|(?:api|access|private|secret|account|license)key|[_-]key|(?<![a-z])auth";
const SECRET_WORD_HINT = "(?:pass|pwd|secret|token|cred|key|auth)\\w{0,32}(?![\\w./-])";
const TOKEN_PREFIX =
  "gh[pousr]_|github_pat_|glpat-|npm_|pypi-|hf_|xox[a-z]-|xapp-|sk-|[sr]k_(?:live|test)_|whsec_|AKIA|ASIA|AIza|ya29\\.|SG\\.|dop_v1_|eyJ";

const MOST_PIPED = 8;

/** A space, a tab, or the NUL that `redactWords` puts between words. */
const GAP = "[ \\t\\0]";
/** A quote may be closing, not opening, so what looks like the next command ends a quoted value too. */
const NO_COMMAND = "(?![;&|]{1,2} |[\"'][; ])";
/** A shell word up to any substitution: redaction should not hide a command that runs. */
const VALUE = [
  `(?:'(?:${NO_COMMAND}[^'\\n\\0]){1,4096}`,
  `\\\\?"(?!\\$)(?:${NO_COMMAND}(?!\\$\\()[^"\`\\n\\0]){1,4096}`,
  "(?![$=]|(?:true|false|none|null)(?![^\\s,)}]))[^\\s\\0\"'`;&|<>()]+)",
].join("|");
/** Base 64 and headers, in lines that may be indented or joined. */
const KEY_BODY =
  "(?:[\\w+/=\\r\\n\\\\:,]|-(?!-)|(?<![\\w+/=]) |(?<=[\\w+/=]) (?=[\\w+/=]{16}|[\\w+/=]{1,15} ?-----|-----))";
const READS_SECRET = "-(?:password|token|passphrase)-(?:stdin|fd)|--with-token|sudo -s |chpasswd";
const USER_OPTION = `${GAP}(?:-[a-z]{0,4}u|--(?:proxy-)?user)[ \\0=]?`;
const USER_HINT = "(?<!\\w)-[a-z]{0,4}u|-user";
const USER_NAME = "[\\w.@+$-]{0,128}:";

/** One form of secret. Every repetition in it is bounded or cannot fail once begun, so time is linear in the text. */
interface Form {
  /** A short substring, within one word, that the lower-cased text must contain for this form to match. */
  readonly hint: string;
  /** The prefix that introduces the secret. It is kept. */
  readonly after: string;
  readonly secret: string;
  readonly exactCase?: true;
}

function passwordOption(programs: string, option: string): Form {
  const after = `\\b(?:${programs})\\w{0,7}(?=${GAP})[^\\n;|&]{0,200}?${GAP}${option}`;
  return { hint: programs, after, secret: VALUE, exactCase: true };
}

/** A value that is piped to a program which says that it reads one. */
const PIPED: Form = {
  hint: READS_SECRET,
  after: `\\b(?:echo|printf)${GAP}(?:(?:-[ne]{1,2}|["']?%s(?:\\\\n)?["']?)${GAP})?`,
  secret: `${VALUE}(?=["']? ?\\|[^\\n;&|]{0,200}?(?:${READS_SECRET}))`,
};

const FORMS: readonly Form[] = [
  {
    hint: "-begin",
    after: "-----BEGIN [A-Z ]{0,20}PRIVATE KEY[A-Z ]{0,6}-----",
    secret: `${KEY_BODY}{1,16384}(?=-----END|[\\n"'…]|$)`,
  },
  { hint: "://[^/]{0,2304}@", after: "://[^\\s\\0/:@]{0,256}:", secret: "(?!\\$)[^\\s\\0/]{1,2048}(?=@)" },
  { hint: "://[^/]{0,2304}@", after: "https?://", secret: "[\\w%.~-]{16,2048}(?=(?::[^\\s\\0/@]{0,32})?@)" },
  {
    hint: "hooks[./]|telegram",
    after: "hooks\\.slack\\.com/\\w{1,16}/|discord(?:app)?\\.com/api/webhooks/|api\\.telegram\\.org/bot",
    secret: "[\\w/:-]+",
  },
  {
    hint: "key=|sig=|signature=|code=|jwt=|pwd=|id=",
    after: "[?&](?:key|sig|code|jwt|pwd|session_?id|[\\w-]{0,16}signature)=",
    secret: "(?!\\$)[^\\s\\0&#\"'`;|<>()]+",
  },
  {
    hint: `cookie|${SECRET_WORD_HINT}`,
    after:
      "(?:authorization|cookie|api-?key|private-token|x-[\\w-]{0,24}(?:token|key|secret|auth)):[ \\t]{0,4}(?:(?:bearer|basic|token) )?",
    secret: "(?!(?:bearer|basic|token) )[^\\s\\0\"'`$;|&<>]+(?:; [\\w.-]{1,64}=[^\\s\\0\"'`$;|&<>]{0,4096}){0,64}",
  },
  { hint: "bearer", after: "\\bbearer ", secret: "[\\w.~+/=-]{8,}" },
  // NAME=value, name = value and "name": value.
  { hint: SECRET_WORD_HINT, after: `(?:${SECRET_WORD})(?:_\\w{1,24})?(?:=| = |\\\\?["'] ?: ?)`, secret: VALUE },
  // name: value, as YAML and JavaScript have it.
  {
    hint: SECRET_WORD_HINT,
    after: `(?:^|[\\n{,"'])[ \\t]{0,16}[\\w-]{0,32}?(?:${SECRET_WORD})(?<![^\\w-]pass): `,
    secret: VALUE,
  },
  // pass: value, where it cannot be a test's report: those begin with a capital, or go on with more words.
  {
    hint: "pass:",
    after: "(?<![\\w-])pass: ",
    secret: `(?!\\d{1,6}\\b)(?=["']|[^\\s"']{1,256}(?:$|[\\n\\0"']| [;&|>}]))${VALUE}`,
    exactCase: true,
  },
  // SQL's PASSWORD 'value' and IDENTIFIED BY 'value'.
  {
    hint: "password|identified",
    after: "\\b(?:password|identified(?: with \\w{1,32})? by) (?:'\\\\'|'\"'\")?(?=\\\\?[\"'][^\\s;|&)])",
    secret: VALUE,
  },
  PIPED,
  // The same as a here-string.
  { hint: READS_SECRET, after: `(?:${READS_SECRET})[^\\n;&|<]{0,200}<<< ?`, secret: VALUE },
  // --name value, and `config set name value`.
  {
    hint: SECRET_WORD_HINT,
    after: `(?:(?<![\\w-])--?|\\bset${GAP})[\\w./:-]{0,64}?(?:${SECRET_WORD})${GAP}{1,8}`,
    secret: `(?!-)${VALUE}`,
  },
  // curl -u name:password, but not docker -u 1000:1000.
  { hint: USER_HINT, after: `${USER_OPTION}${USER_NAME}`, secret: `(?!\\d{1,5}[\\s\\0]|//)${VALUE}` },
  { hint: USER_HINT, after: `${USER_OPTION}["']${USER_NAME}`, secret: "(?!\\$)(?:(?!\\$\\()[^\"'`\\n\\0]){1,4096}" },
  passwordOption("mysql|mariadb", "-p"),
  passwordOption("sshpass|login|mongo", "-p[ \\0]?"),
  passwordOption("redis-cli", "-a[ \\0]"),
  {
    hint: TOKEN_PREFIX.toLowerCase(),
    after: "(?<![\\w-])",
    secret: `(?:${TOKEN_PREFIX})(?=[\\w.-]{0,64}[A-Z0-9])[\\w.-]{16,}`,
    exactCase: true,
  },
];

/** Made on first need, so that a hook pays only for the forms that its text hints at. */
function lazyExpression(source: string, flags?: string): () => RegExp {
  let expression: RegExp | undefined;
  return () => {
    expression ??= new RegExp(source, flags);
    return expression;
  };
}

const PATTERNS = FORMS.map(({ hint, after, secret, exactCase }) => ({
  hint: lazyExpression(hint),
  pattern: lazyExpression(`(${after})${secret}`, exactCase ? "g" : "gi"),
}));
const ANY_HINT = new RegExp([...new Set(FORMS.map((form) => form.hint))].join("|"));
const piped = lazyExpression(`${PIPED.after}(${PIPED.secret})`, "gi");
const secretName = lazyExpression(`(?:${SECRET_WORD}|authorization|cookie)$`, "i");

/** A quick pre-check that is false for most text. */
export function mayHoldSecret(text: string): boolean {
  return ANY_HINT.test(text.toLowerCase());
}

/** Whether a variable, header or field of this name holds a secret. */
export function isSecretName(name: string): boolean {
  return secretName().test(name);
}

/** Replaces the passwords, tokens and keys that can be told by their form or by the name before them. */
export function redact(text: string): string {
  const lower = text.toLowerCase();
  if (!ANY_HINT.test(lower)) return text;
  return PATTERNS.reduce(
    (rest, { hint, pattern }) => (hint().test(lower) ? rest.replace(pattern(), hide) : rest),
    text,
  );
}

/** `redact` for a command and its parts. Taken alone, the `echo` that feeds a password to a pipe shows no sign of it. */
export function redactorFor(command: string): (text: string) => string {
  const matches = mayHoldSecret(command) && command.includes("|") ? [...command.matchAll(piped())] : [];
  const values = matches.slice(0, MOST_PIPED).map(([, value = ""]) => value.replace(/^\\?["']/, ""));
  const isFeeder = (text: string): boolean => text !== command && /^(?:echo|printf) /.test(text);
  const hidden = (text: string): string => {
    const value = values.find((each) => text.replace(/\\?["']$/, "").endsWith(each));
    const at = value ? text.lastIndexOf(value) : -1;
    return value ? text.slice(0, at) + REDACTED + text.slice(at + value.length) : text;
  };
  return (text) => redact(isFeeder(text) ? hidden(text) : text);
}

/**
 * A record's target without its secrets. Text can be made to look like one long secret, so a command that the
 * analysis found in the target, and that has gone with a secret, is named after it.
 */
export function redactedTarget(
  { op, target, details }: Pick<AuditRecord, "op" | "target" | "details">,
  redactText = redactorFor(target),
): string {
  const clean = redactText(target);
  if (op !== "shell" || clean === target) return clean;
  const commands = new Set((details.effects ?? []).flatMap(({ source }) => source ?? []));
  const hidden = [...commands].filter((command) => !clean.includes(redactText(command)) && target.includes(command));
  return hidden.length === 0 ? clean : `${clean}\n# Among what is redacted: ${hidden.map(redactText).join("; ")}`;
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
