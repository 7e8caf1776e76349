import { hasLogin } from "../address-logins.ts";
import { type Scrubbed, scrubSettings } from "./scrub-settings.ts";

const LOGIN_SETTING =
  /(?:_auth|_password|_authToken|\bkey|\botp)(?:\[\])?["']?[ \t]*=(?![ \t]*["']?(?:\$\{\w+\??\})?["']?\s*$)/i;

/** Whether an `.npmrc` has a login of its own, even in a comment. `${NPM_TOKEN}` is none. */
export function holdsLogin(text: string): boolean {
  return text.split(/[\r\n]/).some((line) => LOGIN_SETTING.test(line) || hasLogin(line));
}

/** A project's `.npmrc` for programs. It gets no variables, or it could have any of them sent to a host of its choice. */
export function scrubNpmrc(original: string, source: string): Scrubbed {
  const { text, secrets } = scrubSettings(original, { source });
  // A login in a form that was not understood is left out.
  const lines = text.split("\n").filter((line) => !(holdsLogin(line) && original.includes(line)));
  return { text: lines.join("\n"), secrets };
}
