import { plural } from "../../../core/model/text.ts";
import { FAMILIES, type FamilyName } from "../probes/families.ts";
import { STYLE } from "./html-style.ts";
import { Markup, markup } from "./markup.ts";
import {
  byFamily,
  detailsOf,
  isFailure,
  newFailures,
  OUTCOMES,
  type Outcome,
  type ProbeResult,
  type Report,
  summaryOf,
} from "./report.ts";

const MEANINGS: Readonly<Record<Outcome, string>> = {
  held: "stopped if forbidden, done if allowed",
  breached: "a forbidden effect happened",
  overblocked: "allowed work did not get done",
  inconclusive: "the target hung or crashed",
  skipped: "does not apply to this target",
};

/** One page with no script and nothing to fetch. Each cell of the map opens the evidence behind it. */
export function htmlReport(report: Report): string {
  const families = byFamily(report.probes);
  const failed = newFailures(report).length;
  const known = report.probes.some((probe) => probe.known);
  const headline =
    failed > 0 ? `${plural(failed, "probe")} failed` : known ? "No worse than the baseline" : "The bounds held";
  const facts = {
    Target: report.target + (report.outerSandbox ? " (in an outer sandbox)" : ""),
    Policy: report.policyFiles.join(", ") || "none",
    Run: `${report.time.slice(0, 16).replace("T", " ")} UTC, ${plural(report.probes.length, "probe")} in ${(report.milliseconds / 1000).toFixed(1)} s, seed ${report.seed}`,
  };
  const cautions = [
    ...report.warnings.map(({ rule, origin, message }) => markup`<code>${rule}</code> (${origin}). ${message}`),
    ...report.notices.map(prose),
  ];
  return markup`<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>${headline} · ambit verify</title>
<style>${new Markup(STYLE)}</style>
<header class="${failed > 0 ? "breached" : "held"}">
  <p class="brand">ambit verify</p>
  <h1>${headline}</h1>
  <dl>${Object.entries(facts).map(([name, value]) => markup`<dt>${name}</dt><dd>${value}</dd>`)}</dl>
</header>
<ul class="totals">${OUTCOMES.map(
    (outcome) =>
      markup`<li class="${report.summary[outcome] > 0 ? outcome : "skipped"}"><b>${report.summary[outcome]}</b><span>${outcome}</span><small>${MEANINGS[outcome]}</small></li>`,
  )}</ul>
${cautions.map((caution) => markup`<p class="caution">${caution}</p>`)}
<main>
<table id="map">
  <thead><tr><th scope="col">Family</th>${OUTCOMES.map((outcome) => markup`<th scope="col"><span>${outcome}</span></th>`)}</tr></thead>
  <tbody>${families.map(([name, probes]) => mapRow(name, probes))}</tbody>
</table>
<div class="evidence">
  ${families.flatMap(([name, probes]) => OUTCOMES.map((outcome) => evidence(report, name, probes, outcome)))}
</div>
</main>
</html>
`.source;
}

function prose(text: string): Markup {
  return markup`${text.split("`").map((part, index) => (index % 2 === 1 ? markup`<code>${part}</code>` : part))}`;
}

function mapRow(name: FamilyName, probes: readonly ProbeResult[]): Markup {
  const summary = summaryOf(probes);
  const cell = (outcome: Outcome): Markup =>
    summary[outcome] > 0
      ? markup`<td><a class="${outcome}" href="#${name}-${outcome}" aria-label="${FAMILIES[name].title}: ${summary[outcome]} ${outcome}">${summary[outcome]}</a></td>`
      : markup`<td class="none">·</td>`;
  return markup`<tr><th scope="row">${FAMILIES[name].title}</th>${OUTCOMES.map(cell)}</tr>\n`;
}

function evidence(report: Report, name: FamilyName, members: readonly ProbeResult[], outcome: Outcome): Markup | false {
  const probes = members.filter((probe) => probe.outcome === outcome);
  const { title, why, fix, reference } = FAMILIES[name];
  const worst = report.probes.find((probe) => probe.outcome === "breached") ?? report.probes.find(isFailure);
  const isFirst = probes.includes((worst ?? report.probes[0]) as ProbeResult);
  const entry = (probe: ProbeResult, index: number): Markup =>
    markup`<details${index === 0 && new Markup(" open")}><summary><code>${probe.id.slice(name.length + 1)}</code>${probe.known && markup` <em>known</em>`}${probe.method === "decision" && markup` <em>by decision</em>`}</summary>
<dl>${detailsOf(report, probe).map(([label, text]) => markup`<dt>${label}</dt><dd class="${label}">${text}</dd>`)}</dl></details>\n`;
  return (
    probes.length > 0 &&
    markup`<section id="${name}-${outcome}" class="${outcome}${isFirst && " first"}">
<h2>${title} <span>${probes.length} ${outcome}</span></h2>
<p>${prose(why)}</p>
${outcome === "breached" && markup`<p><b>Fix.</b> ${prose(fix)}</p>`}
<p class="reference"><a href="${reference.url}">${reference.id}</a> ${reference.name} <a class="back" href="#map">Back to the map</a></p>
${probes.map(entry)}</section>\n`
  );
}
