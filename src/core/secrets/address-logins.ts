import { isDistinctive } from "./distinctive.ts";

const LOGIN = /:\/\/([^\s/:@]*)(?::([^\s/]*))?@/g;
/** A name this long, with a digit, is a token in the name's place. */
const TOKEN_AS_NAME = /^(?=.*\d).{16,}$/;

/** Whether a text has a URL with a user or a password in it. */
export function hasLogin(text: string): boolean {
  return /:\/\/[^\s/]*@/.test(text);
}

/** The secret parts of the logins in a text's URLs. A password that is too plain to mask alone comes with its name. */
export function loginsIn(text: string): string[] {
  if (!text.includes("@")) return [];
  return [...text.matchAll(LOGIN)].flatMap(([, name = "", password = ""]) => [
    ...(TOKEN_AS_NAME.test(name) ? [name] : []),
    ...(!password || password.startsWith("$")
      ? []
      : [isDistinctive(password, true) ? password : `${name}:${password}`]),
  ]);
}
