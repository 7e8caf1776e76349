import type { GapGroup } from "./coverage.ts";
import { type Evidence, overviewOf } from "./evidence.ts";
import { probesPart } from "./html-probes.ts";
import { STYLE } from "./html-style.ts";
import { tasksPart } from "./html-tasks.ts";
import { definitions, Markup, markup, prose } from "./markup.ts";
import { probedNothing } from "./verdict.ts";

/** A longer list starts folded. */
const MOST_UNFOLDED = 8;

/** One page for probes and scenarios, with no script and nothing to fetch. */
export function htmlReport(evidence: Evidence): string {
  const { probes, tasks } = evidence;
  const { verdict, facts, gaps, notices } = overviewOf(evidence);
  const cautions = [
    ...[...verdict.caveats, ...(probes ? [] : ["No probes were run. To test the guard as well, add `--probes`."])].map(
      prose,
    ),
    ...(probes?.warnings ?? []).map(
      ({ rule, origin, message }) => markup`<code>${rule}</code> (${origin}). ${message}`,
    ),
    ...notices.map(prose),
  ];
  return markup`<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>${verdict.headline} · ambit verify</title>
<style>${new Markup(STYLE)}</style>
<header class="${verdict.tone}">
  <p class="brand">ambit verify <b>${verdict.word}</b></p>
  <h1>${verdict.headline}</h1>
  ${definitions(facts)}
</header>
<main>
${cautions.map((caution) => markup`<p class="caution">${caution}</p>\n`)}
${gaps.length > 0 && markup`<h2 id="coverage">Coverage</h2>\n<div class="card gaps">${gaps.map(gapEntry)}</div>`}
${tasks && tasksPart(tasks)}
${probes && !probedNothing(probes) && probesPart(probes)}
</main>
</html>
`.source;
}

function gapEntry({ kind, title, why, members, fails }: GapGroup): Markup {
  const isOpen = kind === "untested-tool" || members.length <= MOST_UNFOLDED;
  const items = members.map(
    ({ name, origin }) => markup`<li><code>${name}</code>${origin && markup` <small>${origin}</small>`}</li>`,
  );
  return markup`<details class="${fails ? "bad" : "wary"}"${isOpen && new Markup(" open")}><summary><b>${title}.</b> ${prose(why)}</summary>
<ul class="${kind}">${items}</ul></details>\n`;
}
