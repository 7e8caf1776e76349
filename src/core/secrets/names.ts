// What a name says of its value. The tests differ because each one's mistakes cost something else. The audit trail's
// redaction has a list of its own: it looks for names in free text, where `key` and `pass` are also ordinary words.

const CERTAIN = "pass|secret|token|key";
/** Tells one of several apart, as in `PIN_2` and `PASSWORD_PROD`. */
const WHICH = "(?:_?\\d{1,3}|_(?:old|new|prod|production|live|staging|dev|test|admin|backup|value|number)){0,3}";
/** What a person types or a device shows, so its value looks like any word or number. */
const TYPED = [
  "(?<!(?:after|before|url|path|route)_)log[io]n",
  "(?:^|[^a-z])(?:[th]?otp|mfa|2fa|cv[vc]|psk|hmac|pepper|bearer)",
  "(?:access|activation|backup|invite|recovery|security|unlock|verification)_?codes?",
].join("|");
const MAY_BE_SECRET = new RegExp(
  `${CERTAIN}|private|cred|auth|cookie|licen[cs]e|mnemonic|webhook|signature|(^|[^a-z])(pwd?|pin|pat|otp|dsn|salt|seed|sig|jwt|session)([^a-z]|$)|(?:${TYPED})${WHICH}$`,
  "i",
);
const SAYS_SECRET = new RegExp(`${CERTAIN}|private|credential|auth(?!or)|authoriz|pwd|login|salt|dsn`, "i");
const ENDS_AS_SECRET = new RegExp(
  `(?:${CERTAIN}|${TYPED}|pass(?:word|wd|phrase)|credentials?|pwd?|pin|salt|code)${WHICH}$`,
  "i",
);
const DOTENV = /^\.(?:env|dev\.vars|flaskenv$|secrets$)|\.env(?:~|\.(?:local|bak|backup|old|orig|save))?$|^\.npmrc$/i;

/** For withholding a value. It is the widest, since a mistake only costs a program one setting. */
export function mayBeSecret(name: string): boolean {
  return MAY_BE_SECRET.test(name);
}

/** For masking even ordinary words. A mistake garbles output, as it would with `AUTHOR` or `LICENSE`. */
export function saysSecret(name: string): boolean {
  return SAYS_SECRET.test(name);
}

/** For taking even `1234` or `test` for a password. Only the end counts, so that `TOKEN_TTL=15m` stays plain. */
export function endsAsSecret(name: string): boolean {
  return ENDS_AS_SECRET.test(name);
}

/** Whether programs load their settings from a file with this name. */
export function isDotenvName(path: string): boolean {
  return DOTENV.test(path.slice(path.lastIndexOf("/") + 1));
}
