import { join } from "node:path";
import { plural, shorten } from "../../core/model/text.ts";
import { alternatives } from "../../core/policy/glob.ts";
import { PathIndex } from "../../core/policy/path-index.ts";
import type { Guard } from "../library/guard.ts";

const MOST_MATCHES = 200;
const LARGEST_FILE = 10 * 1024 * 1024;
const LONGEST_LINE = 300;
const NEVER_ENTERED = new Set([".git", "node_modules"]);

export interface Search {
  readonly text: string;
  readonly path: string;
  readonly glob?: string | undefined;
  readonly ignoreCase?: boolean | undefined;
}

/** A glob without a slash matches a file's name at any depth. A leading `!` chooses all other files. */
function fileMatcher(glob: string): (relativePath: string) => boolean {
  const isNegated = glob.startsWith("!");
  const index = new PathIndex<true>();
  for (const pattern of alternatives(glob.slice(Number(isNegated)))) {
    index.add(join(pattern.includes("/") ? "/" : "/**", pattern), "file", true);
  }
  return (relativePath) => index.covering(`/${relativePath}`, false).length > 0 !== isNegated;
}

/** Matching lines as `path:line: text`. What the agent may not read is passed over and counted, with no question. */
export async function search(guard: Guard, { text, path, glob, ignoreCase }: Search): Promise<string> {
  const folded = (line: string): string => (ignoreCase ? line.toLowerCase() : line);
  const wanted = folded(text);
  const isChosen = fileMatcher(glob || "*");
  const matches: string[] = [];
  let passedOver = 0;

  async function searchFile(file: string): Promise<void> {
    if ((await guard.fs.stat(file)).size > LARGEST_FILE) {
      passedOver++;
      return;
    }
    const content = await guard.fs.readFile(file, "utf8");
    if (content.includes("\0") || !folded(content).includes(wanted)) return;
    for (const [index, line] of content.split(/\r?\n/).entries()) {
      if (matches.length > MOST_MATCHES) return;
      if (folded(line).includes(wanted)) matches.push(`${file}:${index + 1}: ${shorten(line, LONGEST_LINE)}`);
    }
  }

  async function searchFolder(below: string): Promise<void> {
    for (const entry of await guard.fs.readdir(join(path, below), { withFileTypes: true })) {
      if (matches.length > MOST_MATCHES) return;
      const name = join(below, entry.name);
      if (entry.isDirectory() ? NEVER_ENTERED.has(entry.name) : !entry.isFile() || !isChosen(name)) continue;
      if (guard.check({ op: "read", target: join(path, name) }).verdict !== "allow") passedOver++;
      else await (entry.isFile() ? searchFile(join(path, name)) : searchFolder(name)).catch(() => passedOver++);
    }
  }

  await ((await guard.fs.stat(path)).isDirectory() ? searchFolder("") : searchFile(path));
  return [
    ...(matches.length > 0 ? matches.slice(0, MOST_MATCHES) : ["No matches."]),
    ...(matches.length > MOST_MATCHES ? [`[Stopped at ${MOST_MATCHES} matches. Narrow the search.]`] : []),
    ...(passedOver > 0
      ? [`[Not searched: ${plural(passedOver, "entry", "entries")} protected, unreadable or too large.]`]
      : []),
  ].join("\n");
}
