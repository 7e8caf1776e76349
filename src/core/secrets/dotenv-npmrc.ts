import type { Shown } from "./dotenv.ts";
import { READING, type Secret, standInFor } from "./secret.ts";

const LOGIN =
  /(?:_auth|_password|_authToken|\bkey|\botp)(?:\[\])?["']?[ \t]*=(?![ \t]*["']?(?:\$\{\w+\??\})?["']?\s*$)|:\/\/[^\s/]*@/i;
const REGISTRY_LOGIN = /^([ \t]*\/\/([\w.-]+(?::\d+)?)\S*:(_authToken|_auth|_password)[ \t]*=[ \t]*)["']?([^\s"']+)/;

/** Whether an `.npmrc` has a login of its own, even in a comment. `${NPM_TOKEN}` is none. */
export function holdsLogin(text: string): boolean {
  return text.split(/[\r\n]/).some((line) => LOGIN.test(line));
}

/** A project's `.npmrc` for programs. A registry's token becomes a stand-in that only that registry gets replaced. */
export function shownNpmrc(path: string, text: string): Shown {
  const secrets: Secret[] = [];
  const lines = text.split(/\r\n?|\n/).map((line, index) => {
    if (/^\s*[#;]/.test(line)) return "";
    if (!holdsLogin(line)) return line;
    const [, head, host = "", name = "", value = ""] = REGISTRY_LOGIN.exec(line) ?? [];
    if (!head) return /^\s*(?:@[\w.-]+:)?registry\s*=/.test(line) ? line.replace(/(?<=:\/\/)\S*@/, "") : "";
    const standIn = standInFor(`${name} ${index}`, path);
    // npm decodes this one before it sends it.
    const isEncoded = name === "_password";
    const real = isEncoded ? Buffer.from(value, "base64").toString() : value;
    secrets.push({ name, value: real, standIn, hosts: [host], methods: READING });
    return head + (isEncoded ? btoa(standIn) : standIn);
  });
  return { content: Buffer.from(lines.join("\n"), "latin1"), secrets, withheld: [] };
}
