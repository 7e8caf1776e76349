// The notation in which Claude Code, Copilot, Cursor and Gemini write a permission.

/** Splits `Bash(git push:*),Edit` into its entries. */
export function entriesIn(list: string): string[] {
  return list.match(/[^\s,(]+(\(.*?\)(?=[\s,]|$))?/gs) ?? [];
}

/** Takes `Bash(git push:*)` apart. The old `:*` ending becomes ` *`. */
export function parseEntry(entry: string): { kind: string; detail: string | undefined } {
  const [, kind = entry, detail] = /^([^(]+)\((.*)\)$/s.exec(entry.trim()) ?? [];
  return { kind, detail: detail?.replace(/:\*$/, " *") || undefined };
}
