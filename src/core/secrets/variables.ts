import { existsSync } from "node:fs";
import { hasLogin } from "./address-logins.ts";
import { mayBeSecret } from "./names.ts";
import { isWebhook } from "./webhooks.ts";

const SWITCH = /^(|[01]|true|false|yes|no|on|off)$/i;
/** A word as people write it, a number, or a short code such as `py311` or `Xmx2048m`. */
const ORDINARY_WORD =
  /^([A-Z]{1,20}|[A-Z]{0,3}[a-z]{1,20}([A-Z]{1,4}[a-z]{1,20}){0,8}[A-Z]{0,4}|\d{1,10}|[A-Za-z\d]{0,6}|[A-Z]?[a-z]{0,12}\d{1,5}[a-zA-Z]?)$/;
/** A login with no scheme before it, as in `app:word@tcp(localhost)`. */
const BARE_LOGIN = /\w:[^\s:]{1,512}@[\w[]/;
/** Groups of letters and digits, as in a UUID. */
const GROUPED = /(?:(?=[a-z]*\d)[a-z\d]{4,12}-){3}/i;
const LONGEST_ORDINARY = 4096;

/** Whether a text has a run of letters and digits that no person would have chosen. */
export function holdsGeneratedKey(text: string): boolean {
  return GROUPED.test(text) || wordsIn(text).some((word) => word.length >= 16 && !isOrdinaryWord(word));
}

/**
 * Whether a variable is a setting, which any command may see. Its name must not speak of a credential, and its value
 * must be made of words, numbers and paths that exist.
 */
export function isOrdinaryVariable(name: string, value: string): boolean {
  if (SWITCH.test(value) || isPath(value)) return true;
  if (value.length > LONGEST_ORDINARY || hasLogin(value) || BARE_LOGIN.test(value) || isWebhook(name, value))
    return false;
  const isOrdinary = (part: string): boolean =>
    (!GROUPED.test(part) && wordsIn(part).every(isOrdinaryWord)) || isPath(part);
  const innerNames = value.split(/=[^\s;&]*/).slice(0, -1);
  return ![name, ...innerNames].some(mayBeSecret) && value.split(/[\s:=,;"']+/).every(isOrdinary);
}

/** Random letters are half capitals, and a name in camel case is not. */
function isOrdinaryWord(word: string): boolean {
  return ORDINARY_WORD.test(word) && (word.length < 12 || 3 * word.split(/[a-z][A-Z]/).length < word.length - 3);
}

function wordsIn(text: string): string[] {
  return text.split(/[^A-Za-z\d]+/);
}

function isPath(text: string): boolean {
  return text.startsWith("/") && !text.includes("\0") && existsSync(text);
}
