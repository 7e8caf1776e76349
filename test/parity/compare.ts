import { execFileSync } from "node:child_process";
import { existsSync, lstatSync, mkdirSync, readFileSync, realpathSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Copy, inheritedVariables, type Origin, type Ran } from "./copy.ts";
import { Judge, type Outcome, type Result } from "./judge.ts";
import { parseList, type StatedNoise, type Step } from "./list.ts";
import { hashOf } from "./tree.ts";

export interface Trial {
  readonly project: string;
  /** The text of the list. */
  readonly list: string;
  readonly home?: string;
  readonly policy?: string;
  /** Ambit's command. Without it, a further unguarded run takes the guarded side's place. */
  readonly cli?: string;
  /** Holds the copy, and the results of the controls for the next time. */
  readonly work: string;
  readonly controls?: number;
  /** Ends the trial after the step that is running. */
  readonly signal?: AbortSignal;
}

const CODING = "version: 1\nextends: [coding]\n";
/** Raise it when a control's record, or the way in which it is made, changes. */
const RECORD_VERSION = 1;

const bash = (step: Step): string[] => ["bash", "--norc", "-c", step.text];

export async function compare(trial: Trial): Promise<Result[]> {
  const { steps, noise } = parseList(trial.list);
  const { project, home, policy = CODING, cli, signal, controls: count = 2 } = trial;
  if (lstatSync(join(project, ".git"), { throwIfNoEntry: false })?.isDirectory() === false)
    throw new Error(
      `${project} is a linked worktree or submodule, so its copy would change the original. Use a clone.`,
    );
  mkdirSync(trial.work, { recursive: true });
  const work = realpathSync(trial.work);
  const origin = { project, home, policy, root: join(work, "parity-copy") };
  const key = keyOf(origin, steps);

  const control = async (number: number): Promise<Outcome[]> => {
    const file = join(work, `control-${key}-${number}.json`);
    if (!existsSync(file)) {
      writeFileSync(`${file}.new`, JSON.stringify(await runUnguarded(origin, steps, signal)));
      renameSync(`${file}.new`, file);
    }
    return JSON.parse(readFileSync(file, "utf8"));
  };
  const controls: Outcome[][] = [];
  while (controls.length < count) controls.push(await control(controls.length + 1));
  if (cli) return runGuarded(origin, steps, { cli, controls, noise, signal });

  const spare = await control(count + 1);
  const judge = new Judge(count, noise);
  return steps.flatMap((step, at) => {
    const [outcome, others] = [spare[at] as Outcome, column(controls, at)];
    if (step.kind === "command") return judge.judge(step, outcome, others);
    judge.follow(outcome.changes, others);
    return [];
  });
}

const column = (controls: readonly Outcome[][], at: number): Outcome[] => controls.map((run) => run[at] as Outcome);

/** Names all that a control's results depend on, but for the machine's programs and the registries. */
function keyOf(origin: Origin, steps: readonly Step[]): string {
  const listing = (folder: string): string[] =>
    execFileSync("find", [`${folder}/`, "!", "-type", "d", "-printf", "%P %m %s %T@\\n"], {
      encoding: "utf8",
      maxBuffer: 1 << 28,
    })
      .split("\n")
      .sort();
  const lines = steps.map(({ kind, text, variables }) => [kind, text, variables]);
  const folders = [origin.project, origin.home].map((folder) => folder && listing(folder));
  const variables = Object.entries(inheritedVariables()).sort();
  return hashOf(JSON.stringify([RECORD_VERSION, origin, lines, folders, variables, process.getuid?.()])).slice(0, 12);
}

function demand({ status, stdout, stderr }: Ran, what: string): void {
  if (status !== 0) throw new Error(`${what} failed with status ${status}:\n${stdout}${stderr}`);
}

async function runUnguarded(origin: Origin, steps: readonly Step[], signal?: AbortSignal): Promise<Outcome[]> {
  const copy = new Copy(origin);
  try {
    const outcomes: Outcome[] = [];
    for (const step of steps) {
      signal?.throwIfAborted();
      const ran = await copy.run(bash(step), step.variables);
      if (step.kind === "setup") demand(ran, `The set-up line "${step.text}"`);
      outcomes.push({ ...ran, changes: copy.tree.changes() });
    }
    return outcomes;
  } finally {
    await copy.close();
  }
}

/** `ambit trust` also has git ignore the policy. That is taken back, or the two sides would start from unequal trees. */
async function trust(copy: Copy, ambit: readonly string[], excludeFile: string): Promise<void> {
  const before = existsSync(excludeFile) ? readFileSync(excludeFile) : "";
  demand(await copy.run([...ambit, "trust", "--yes"]), "ambit trust");
  if (existsSync(excludeFile)) writeFileSync(excludeFile, before);
}

async function runGuarded(
  origin: Origin,
  steps: readonly Step[],
  { cli, controls, noise, signal }: { cli: string; controls: Outcome[][]; noise: StatedNoise; signal?: AbortSignal },
): Promise<Result[]> {
  const copy = new Copy(origin);
  const ambit = [process.execPath, cli];
  try {
    await trust(copy, ambit, join(origin.root, "files/project/.git/info/exclude"));
    const judge = new Judge(controls.length, noise);
    const results: Result[] = [];
    for (const [at, step] of steps.entries()) {
      signal?.throwIfAborted();
      const words = step.kind === "setup" ? bash(step) : [...ambit, "run", "--shell", step.text];
      const outcome = { ...(await copy.run(words, step.variables)), changes: copy.tree.changes() };
      if (step.kind === "setup" && outcome.status === 0) {
        judge.follow(outcome.changes, column(controls, at));
        continue;
      }
      // A set-up line that fails only here shows what the guarded commands left behind, so it counts too.
      const result = judge.judge(step, outcome, column(controls, at));
      results.push(result);
      // Without its work, every later command would differ as well.
      const wasStopped = outcome.status !== 0 || (result.class === "question" && result.differences.length > 0);
      if (wasStopped && result.class !== "fails unguarded" && step.kind === "command") {
        await copy.run(bash(step), step.variables);
        judge.follow(copy.tree.changes());
      }
    }
    return results;
  } finally {
    await copy.run([...ambit, "stop"]).finally(() => copy.close());
  }
}
