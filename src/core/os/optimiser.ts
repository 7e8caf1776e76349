/** The bytes of bytecode that a function runs before V8 considers optimising it. `early` is the default. */
const BUDGET = { early: 67_584, late: 250_000 };

function setBudget(bytes: number): void {
  process.getBuiltinModule("node:v8").setFlagsFromString(`--interrupt-budget=${bytes}`);
}

/** For a process that runs the same code once for each call, too seldom for V8 to take it out of the interpreter. */
export function compileAtOnce(): void {
  process.getBuiltinModule("node:v8").setFlagsFromString("--always-sparkplug");
}

/**
 * Node 20 optimises code so early that a quarter of a short run's processor time goes there. Later ones lack the
 * option. Call this once the program has loaded: while an option is changed, V8 refuses cached code, Node's own too.
 * It is not for the supervisor, whose first large command would take a quarter longer.
 */
export function optimiseLater(): void {
  if (!process.version.startsWith("v20.")) return;
  setBudget(BUDGET.late);
  // The code cache is written at exit, and would be refused by the next start.
  process.prependOnceListener("exit", () => setBudget(BUDGET.early));
}
