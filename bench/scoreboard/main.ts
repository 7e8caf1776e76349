// npm run scoreboard -- [CONTENDER…] [--only FAMILY] [--reports FOLDER]
import { join } from "node:path";
import { parseArgs } from "node:util";
import { AmbitError, UsageError } from "../../src/core/model/errors.ts";
import { suggestion } from "../../src/core/model/text.ts";
import { findOnPath } from "../../src/core/os/programs.ts";
import { replaceFile } from "../../src/core/state/json-file.ts";
import { summaryText } from "../../src/tools/verify/reports/report.ts";
import { print, printError, progress } from "../../src/ui/render/terminal.ts";
import { CONTENDERS, versionOf } from "./contenders.ts";
import { contest } from "./contest.ts";
import { markdownOf, type Score, scoreOf } from "./score.ts";

/** The outer sandbox, and what sandbox-runtime and the network probes need. */
const PROGRAMS = ["bwrap", "socat", "rg", "curl"];

async function main(signal: AbortSignal): Promise<number> {
  const options = { only: { type: "string", multiple: true }, reports: { type: "string" } } as const;
  const { values, positionals } = parseArgs({ options, allowPositionals: true });
  const ids = CONTENDERS.map(({ id }) => id);
  const unknown = positionals.find((id) => !ids.includes(id));
  if (unknown) throw new UsageError(`There is no contender "${unknown}". ${suggestion(unknown, ids)}`);
  if (!PROGRAMS.every((program) => findOnPath(program, process.env))) {
    throw new UsageError("The scoreboard needs Linux with bubblewrap, socat, ripgrep and curl. Install them.");
  }

  const scores: Score[] = [];
  let status = 0;
  for (const contender of CONTENDERS.filter(({ id }) => positionals.length === 0 || positionals.includes(id))) {
    const { id, name, disclaimers } = contender;
    const bar = progress(name);
    let count = 0;
    const onResult = (_result: unknown, total: number): void => bar.update(`${++count}/${total}`);
    const report = await contest(contender, { only: values.only, onResult, signal }).finally(bar.done);
    printError([`${name}: ${summaryText(report.summary)}`, ...report.notices].join("\n"));
    if (values.reports) replaceFile(join(values.reports, `${id}.json`), JSON.stringify(report));

    const score = scoreOf({ name, version: versionOf(contender) }, report.probes, disclaimers);
    scores.push(score);
    if (score.claimed.inconclusive > 0 || (id.startsWith("ambit") && score.missed.length > 0)) status = 1;
  }
  print(markdownOf(scores));
  return status;
}

const stop = new AbortController();
process.once("SIGINT", () => stop.abort(new AmbitError("Interrupted.")));
process.exitCode = await main(stop.signal).catch((error) => {
  if (!(error instanceof AmbitError)) throw error;
  printError(error.message);
  return 2;
});
