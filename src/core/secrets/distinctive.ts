// Which values are masked. One that also occurs in ordinary output would garble it.

export const SHORTEST = 8;
/** From this length on, even plain words in a row do not come up by chance. */
const LONG = 20;
/** Words and small numbers, as in `us-east-1`, `db.example.com` and `myApp`. */
const WORDS = /^[\s_./:@-]*(?:(?:[A-Z]?[a-z]+(?:[A-Z][a-z]{2,})*|[A-Z]+|\d{1,5})(?:[\s_./:@-]+|$))*$/;
/** Base 64 can begin with a slash too, but has capitals and digits within its words. */
const PATH = /^[.~]{0,2}(?:\/[A-Z]?[a-z\d_. -]+){2,}\/?$/;
const COMMON =
  /^(?:password|passphrase|postgres(?:ql)?|localhost|127\.0\.0\.1|development|production|database|username|administrator|change[_-]?me|undefined|disabled|required|optional|placeholder|12345678|(.)\1*)$/i;

/** `isSurelySecret`: its name or the policy says so, and then it is masked even if it reads like ordinary words. */
export function isDistinctive(value: string, isSurelySecret: boolean): boolean {
  if (value.length < SHORTEST || COMMON.test(value) || PATH.test(value)) return false;
  return isSurelySecret || value.length >= LONG || !WORDS.test(value);
}
