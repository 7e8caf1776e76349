import { UsageError } from "../model/errors.ts";
import { shellQuote } from "../model/text.ts";

/** Text for bash that runs a program with its words as they are. */
export function execScript(argv: readonly string[]): string {
  return `exec -- ${argv.map(shellQuote).join(" ")}`;
}

/** Puts `steps` before a script, on its first line, so that bash's messages keep their line numbers. */
export function withPrelude(steps: readonly string[], script: string): string {
  return steps.map((step) => `${step}; `).join("") + script;
}

export function exportStep(variables: Readonly<Record<string, string>>): string {
  const words = Object.entries(variables).map(([name, value]) => {
    if (value.includes("\0"))
      throw new UsageError(`The variable ${name} holds a NUL character, which no variable can.`);
    return /^[A-Za-z_]\w*$/.test(name) ? `${name}=${shellQuote(value).replaceAll("\n", () => "'$'\\n''")}` : "";
  });
  return `export ${words.join(" ")}`;
}

/** Runs the script in `file`. Its text is in no process's arguments, where `pkill -f` would find it. */
export function runFileStep(file: string): string {
  return `eval "$(<${shellQuote(file)})"`;
}

export function bashRunning(bash: string, file: string): string[] {
  return [bash, "--norc", "-c", runFileStep(file), "bash"];
}
