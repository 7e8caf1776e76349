import { printable } from "../../core/model/text.ts";

const WRITTEN_AT_ONCE = 65_536;
const STYLES = { bold: 1, dim: 2, red: 31, green: 32, yellow: 33, cyan: 36 } as const;
export type Style = keyof typeof STYLES;

export function print(line = ""): void {
  process.stdout.write(`${line}\n`);
}

/** Prints any number of lines, no faster than they are read. */
export async function printEach(lines: Iterable<string>, encoding: BufferEncoding = "utf8"): Promise<void> {
  let text = "";
  for (const line of lines) {
    text += `${line}\n`;
    if (text.length < WRITTEN_AT_ONCE) continue;
    if (!process.stdout.write(text, encoding)) await new Promise((resume) => process.stdout.once("drain", resume));
    text = "";
  }
  process.stdout.write(text, encoding);
}

export function printError(line: string): void {
  process.stderr.write(`${line}\n`);
}

/** One line of JSON. Terminal control characters are escaped, which leaves the value unchanged. */
export function printJson(value: unknown): void {
  print(printable(JSON.stringify(value)));
}

/** Colours only for a terminal, and never under `NO_COLOR`. */
export function paint(style: Style, text: string): string {
  const wanted = process.stdout.isTTY && !process.env.NO_COLOR && process.env.TERM !== "dumb";
  return wanted ? `\u001b[${STYLES[style]}m${text}\u001b[0m` : text;
}

/** Asks the person at the terminal. With no terminal, the answer is no. */
export async function askYesNo(question: string): Promise<boolean> {
  if (!process.stdin.isTTY) return false;
  const { createInterface } = await import("node:readline/promises");
  const lines = createInterface({ input: process.stdin, output: process.stderr });
  const answer = await lines.question(`${question} [y/N] `).catch(() => "");
  lines.close();
  return /^y(es)?$/i.test(answer.trim());
}

export interface Progress {
  update(status: string): void;
  done(): void;
}

/** A line on standard error that rewrites itself. It shows only on a terminal. */
export function progress(label: string): Progress {
  const show = (text: string): void => {
    if (process.stderr.isTTY)
      process.stderr.write(`\r\u001b[K${printable(text).slice(0, (process.stderr.columns || 80) - 1)}`);
  };
  // Work can be long before its first step. The cursor goes back, so that an early error covers the label.
  if (process.stderr.isTTY) process.stderr.write(`${printable(label)} …\r`);
  return { update: (status) => show(`${label} ${status}`), done: () => show("") };
}
