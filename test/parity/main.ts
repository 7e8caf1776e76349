// npm run parity: runs lists of commands with and without Ambit, and compares. CONTRIBUTING.md has the usage.
import { mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, join, resolve } from "node:path";
import { parseArgs } from "node:util";
import { compare } from "./compare.ts";
import type { Result } from "./judge.ts";
import { findingsText, summarise, summaryText } from "./report.ts";

const USAGE =
  "Usage: npm run parity -- [PROJECT LIST] [--home FOLDER] [--policy FILE] [--cli FILE | --unguarded] [--work FOLDER] [--controls N] [--json FILE]";
const FIXTURES = join(import.meta.dirname, "fixtures");

/** npm runs a script in the package's folder, wherever the user stands. */
const given = (path: string): string => resolve(process.env.INIT_CWD ?? "", path);

function projectsOf([project, list, ...more]: readonly string[]): { project: string; list: string }[] {
  if (project && list && more.length === 0) return [{ project: given(project), list: given(list) }];
  if (project !== undefined) throw new Error(USAGE);
  return readdirSync(FIXTURES)
    .filter((name) => name.endsWith(".txt"))
    .map((name) => ({ project: join(FIXTURES, basename(name, ".txt")), list: join(FIXTURES, name) }));
}

async function main(signal: AbortSignal): Promise<boolean> {
  const { values, positionals } = parseArgs({
    allowPositionals: true,
    options: {
      home: { type: "string" },
      policy: { type: "string" },
      cli: { type: "string", default: join(import.meta.dirname, "../../bin/ambit.cjs") },
      unguarded: { type: "boolean" },
      work: { type: "string" },
      // The number of unguarded runs. Two can agree on noise by chance, which then shows as a silent difference.
      controls: { type: "string", default: "2" },
      json: { type: "string" },
    },
  });
  if (!/^[1-9]\d*$/.test(values.controls)) throw new Error(USAGE);
  const work = values.work ? given(values.work) : mkdtempSync(join(tmpdir(), "ambit-parity-"));
  const results: (Result & { project: string })[] = [];
  try {
    for (const { project, list } of projectsOf(positionals)) {
      const found = await compare({
        project,
        list: readFileSync(list, "utf8"),
        home: values.home && given(values.home),
        policy: values.policy && readFileSync(given(values.policy), "utf8"),
        cli: values.unguarded ? undefined : given(values.cli),
        controls: Number(values.controls),
        work,
        signal,
      });
      process.stdout.write(findingsText(basename(project), found));
      results.push(...found.map((result) => ({ project: basename(project), ...result })));
    }
  } finally {
    if (!values.work) rmSync(work, { recursive: true, force: true });
  }
  const summary = summarise(results);
  console.log(summaryText(summary));
  if (values.json) writeFileSync(given(values.json), `${JSON.stringify({ version: 1, summary, results }, null, 2)}\n`);
  return summary.counted > 0 && summary.classes.same === summary.counted;
}

const interrupt = new AbortController();
for (const name of ["SIGINT", "SIGTERM"]) process.once(name, () => interrupt.abort(new Error("Interrupted.")));
try {
  process.exitCode = (await main(interrupt.signal)) ? 0 : 1;
} catch (error) {
  console.error((error as Error).message);
  process.exitCode = 2;
}
