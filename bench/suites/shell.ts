// AMBIT_BENCH_COMMANDS may name a JSON Lines file of {"command"} rows. The commands are decided, never run.
import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { checkCommand } from "cc-safety-net/api";
import { createGuard } from "../../dist/index.js";
import { median, type Row, race } from "../measure.ts";

const EVERYDAY = [
  "git status --short --branch",
  "git diff HEAD~1 -- src/file-N.ts | head -n 80",
  "sed -n '1,N0p' src/file-N.ts && wc -l src/file-N.ts",
  "rg -n 'export (const|function)' src | sort | head -N",
  "cd src && grep -rn TODO . --include='*.ts'",
  "npm test -- --run N 2>&1 | tail -n 30",
  "gh pr view N --json title,body | jq -r .title",
  'for file in src/*.ts; do echo "$file"; head -n N "$file"; done',
  "cat > notes/N.md <<'END'\nWhy rm -rf needs approval\nEND",
  "git add src/file-N.ts && git commit -m 'Trim the helper'",
];

function commands(project: string): string[] {
  const file = process.env.AMBIT_BENCH_COMMANDS;
  if (!file)
    return Array.from(
      { length: 500 },
      (_, n) => EVERYDAY[n % EVERYDAY.length]?.replace(/\bN(?=0?\b|0p)/g, `${n % 20}`) ?? "",
    );
  const rows = readFileSync(file, "utf8").trim().split("\n");
  return rows.map((row) => JSON.parse(row).command.replaceAll("/home/user/project", project));
}

function timed(work: () => unknown): number {
  const start = performance.now();
  work();
  return (performance.now() - start) * 1000;
}

export default async function* shell(): AsyncGenerator<Row> {
  const home = realpathSync(mkdtempSync(join(tmpdir(), "ambit-bench-")));
  const cwd = join(home, "project");
  mkdirSync(join(cwd, "src"), { recursive: true });
  for (let n = 0; n < 20; n++) writeFileSync(join(cwd, `src/file-${n}.ts`), "export {};\n");
  execFileSync("git", ["init", "--quiet"], { cwd });
  // The peer reads its own settings from the home folder, so both get the same empty one.
  const realHome = process.env.HOME;
  process.env.HOME = home;
  const env = { PATH: process.env.PATH, HOME: home, AMBIT_HOME: join(home, "state") };
  const guard = await createGuard({ policy: { version: 1, extends: ["coding"] }, cwd, env, sandbox: false });
  const ours = (target: string): unknown => guard.check({ op: "shell", target });
  const theirs = (command: string): unknown => checkCommand({ command, cwd });

  try {
    const all = commands(cwd);
    for (const command of all.slice(0, 500)) for (const decide of [ours, theirs]) decide(command);
    // They take turns in blocks, so that a busy moment falls on both, and each command is timed alone.
    const [ourTimes, theirTimes]: [number[], number[]] = [[], []];
    for (let start = 0; start < all.length; start += 50) {
      for (const command of all.slice(start, start + 50)) ourTimes.push(timed(() => ours(command)));
      for (const command of all.slice(start, start + 50)) theirTimes.push(timed(() => theirs(command)));
    }
    yield {
      work: `Shell decision, median of ${all.length} commands`,
      beside: "cc-safety-net",
      ours: median(ourTimes),
      theirs: median(theirTimes),
      target: 10,
    };

    const hereDocument = (megabytes: number): string =>
      `cat > big.txt <<'END'\n${"a line of text\n".repeat(70_000 * megabytes)}END`;
    const [small, large] = [hereDocument(1), hereDocument(10)];
    const [once = 0, tenfold = 0] = await race([() => ours(small), () => ours(large)], { rounds: 7 });
    yield { work: "A 10 MB here-document", beside: "ten of 1 MB", ours: tenfold, theirs: once * 10, target: 1 / 2 };
  } finally {
    process.env.HOME = realHome;
    await guard.close();
    rmSync(home, { recursive: true, force: true });
  }
}
