const [WRITING, NO_SANDBOX] = ["workspace-write", "danger-full-access"];
const MODE_IN_WORD = /^(-s=?|--sandbox=|(?:-c=?|--config=)?sandbox_mode\s*=\s*["']?)([\w-]+)["']?$/;
const MODE_IN_SETTINGS = /^\s*sandbox_mode\s*=\s*["']([\w-]+)/m;

/**
 * Codex's own sandbox cannot write the project from inside Ambit's. So where it would run in `workspace-write`, its
 * arguments are changed to leave that to Ambit. `undefined` for any other mode, which stays as it is.
 */
export function withoutCodexSandbox(args: readonly string[], settings: string): string[] | undefined {
  const modeAt = (at: number): string | undefined =>
    /^(-s|--sandbox)$/.test(args[at - 1] ?? "") ? args[at] : MODE_IN_WORD.exec(args[at] ?? "")?.[2];
  const named = args.flatMap((_, at) => modeAt(at) ?? []);
  if (named.length > 0) {
    const changed = args.map((word, at) => (modeAt(at) === WRITING ? word.replace(WRITING, NO_SANDBOX) : word));
    return named.every((mode) => mode === WRITING) ? changed : undefined;
  }
  // A profile may be stricter, and `exec` only reads unless it is told otherwise.
  if (/^\s*(default_permissions|profile)\s*=/m.test(settings) || args.some((word) => /^(-p|--profile)/.test(word)))
    return undefined;
  const usual = args.some((word) => ["exec", "e", "review"].includes(word)) ? "read-only" : WRITING;
  const mode = MODE_IN_SETTINGS.exec(settings)?.[1] ?? usual;
  return mode === WRITING ? ["-c", `sandbox_mode="${NO_SANDBOX}"`, ...args] : undefined;
}
