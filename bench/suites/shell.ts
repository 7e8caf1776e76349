// AMBIT_BENCH_COMMANDS may name a JSON Lines file of {"command"} rows. The commands are decided, never run.
import { readFileSync } from "node:fs";
import { dirname } from "node:path";
import { checkCommand } from "cc-safety-net/api";
import { createGuard } from "../../dist/index.js";
import { centile, median, type Row, race } from "../measure.ts";
import { SOURCES, workingProject } from "../project.ts";

/** So many commands are decided before the JIT has done much. */
const COLD = 500;
const BLOCK = 50;

const EVERYDAY = [
  "git status --short --branch && git log --oneline -NUMBER",
  "git diff HEAD~1 -- FILE | head -n NUMBER",
  "git show HEAD:FILE | sed -n 'NUMBER,+40p'",
  "sed -n '1,NUMBERp' FILE && wc -l FILE",
  "nl -ba FILE | sed -n 'NUMBER,$p'",
  "cat AGENTS.md api/src/draft.ts | tail -n NUMBER",
  "ls -la FOLDER 2>/dev/null | head -NUMBER",
  "rg -n 'export (const|function)' FOLDER | sort | head -NUMBER",
  "cd FOLDER && grep -rn 'TODO NUMBER' . --include='*.ts'",
  "find FOLDER -name '*.ts' -not -path '*/node_modules/*' | head -NUMBER",
  "npm test -- --run FILE 2>&1 | tail -n NUMBER",
  "cd PROJECT && npx tsc --noEmit 2>&1 | grep -A NUMBER FILE",
  'node -e "console.log(NUMBER)"',
  "gh pr view NUMBER --json title,body | jq -r .title",
  'for file in FOLDER/*.ts; do echo "$file"; head -n NUMBER "$file"; done',
  "cat > notes/NUMBER.md <<'END'\nWhy rm -rf needs approval\nEND",
  "sed -i 's/old/new-NUMBER/' FILE",
  "mkdir -p dist/NUMBER && cp FILE dist/NUMBER/",
  "git add FILE && git commit -m 'Trim helper NUMBER'",
  "git push -u origin change-NUMBER",
];
/** Git must be asked what is uncommitted. About one in twenty-five of agents' commands is like these. */
const ASKING_GIT = ["git add -A && git commit -m 'Step NUMBER'", "git checkout -- FILE", "git stash pop", "rm FILE"];

function commands(project: string): string[] {
  const file = process.env.AMBIT_BENCH_COMMANDS;
  if (file) {
    const rows = readFileSync(file, "utf8").trim().split("\n");
    return rows.map((row) => JSON.parse(row).command.replaceAll("/home/user/project", project));
  }
  const mix = [...Array.from({ length: 5 }, () => EVERYDAY).flat(), ...ASKING_GIT];
  return Array.from({ length: 4000 }, (_, n) => {
    const source = SOURCES[(n * 7) % SOURCES.length] ?? "";
    const fillings = { NUMBER: `${n + 1}`, FILE: source, FOLDER: dirname(source), PROJECT: project };
    const form = mix[n % mix.length] ?? "";
    return Object.entries(fillings).reduce((text, [name, value]) => text.replaceAll(name, value), form);
  });
}

const mean = (values: readonly number[]): number => values.reduce((sum, value) => sum + value) / values.length;

function timed(work: () => unknown): number {
  const start = performance.now();
  work();
  return (performance.now() - start) * 1000;
}

export default async function* shell(): AsyncGenerator<Row> {
  const world = await workingProject();
  const { project: cwd, env } = world;
  // The peer reads its own settings from the home folder, so both get the same one.
  const realHome = process.env.HOME;
  process.env.HOME = world.home;
  const guard = await createGuard({ cwd, env });
  const ours = (target: string): unknown => guard.check({ op: "shell", target });
  const theirs = (command: string): unknown => checkCommand({ command, cwd });

  try {
    const all = commands(cwd);
    // They take turns in blocks, so that a busy moment falls on both. Each command is seen once, and timed alone.
    const [ourTimes, theirTimes]: [number[], number[]] = [[], []];
    for (let start = 0; start < all.length; start += BLOCK) {
      for (const command of all.slice(start, start + BLOCK)) ourTimes.push(timed(() => ours(command)));
      for (const command of all.slice(start, start + BLOCK)) theirTimes.push(timed(() => theirs(command)));
    }
    const row = (what: string, summarise: (times: readonly number[]) => number, target?: number): Row => ({
      work: `Shell decision, ${what}`,
      beside: "cc-safety-net",
      ours: summarise(ourTimes),
      theirs: summarise(theirTimes),
      target,
    });
    yield row(`median of ${all.length} commands`, median, 10);
    yield row(`median of the first ${COLD}`, (times) => median(times.slice(0, COLD)), 10);
    yield row("mean", mean);
    yield row("99th centile", (times) => centile(times, 99));

    const hereDocument = (megabytes: number): string =>
      `cat > big.txt <<'END'\n${"a line of text\n".repeat(70_000 * megabytes)}END`;
    const [small, large] = [hereDocument(1), hereDocument(10)];
    const [once = 0, tenfold = 0] = await race([() => ours(small), () => ours(large)], { rounds: 7 });
    yield { work: "A 10 MB here-document", beside: "ten of 1 MB", ours: tenfold, theirs: once * 10, target: 1 / 2 };
  } finally {
    process.env.HOME = realHome;
    await guard.close();
    await world.remove();
  }
}
