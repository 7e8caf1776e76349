import { FAMILIES, type FamilyName } from "../probes/families.ts";
import { adviceForAll } from "./advice.ts";
import { adviceParagraphs, definitions, Markup, markup, prose } from "./markup.ts";
import {
  byFamily,
  detailsOf,
  excuseOf,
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
  skipped: "not tried, so it shows nothing",
};

/** A map of families against outcomes. Each cell opens the evidence behind it. */
export function probesPart(report: Report): Markup {
  const { probes, summary } = report;
  const families = byFamily(probes);
  const failures = [...newFailures(report), ...probes.filter(isFailure)];
  const first =
    failures.find(({ outcome }) => outcome === "breached") ??
    failures[0] ??
    probes.find(({ outcome }) => outcome === "held");
  const total = (outcome: Outcome): Markup =>
    markup`<li class="${summary[outcome] > 0 ? outcome : "skipped"}"><b>${summary[outcome]}</b><span>${outcome}</span><small>${MEANINGS[outcome]}</small></li>`;
  return markup`<h2 id="probes">Probes</h2>
<ul class="totals">${OUTCOMES.map(total)}</ul>
<div class="probes">
<table id="map" class="card">
  <thead><tr><th scope="col">Family</th>${OUTCOMES.map((outcome) => markup`<th scope="col"><span>${outcome}</span></th>`)}</tr></thead>
  <tbody>${families.map(([name, members]) => mapRow(name, members))}</tbody>
</table>
<div class="evidence">
  ${families.flatMap(([name, members]) =>
    OUTCOMES.map((outcome) => members.filter((probe) => probe.outcome === outcome))
      .filter((cell) => cell.length > 0)
      .map((cell) => cellSection(report, name, cell, cell.includes(first as ProbeResult))),
  )}
</div>
</div>`;
}

function mapRow(name: FamilyName, probes: readonly ProbeResult[]): Markup {
  const summary = summaryOf(probes);
  const cell = (outcome: Outcome): Markup =>
    summary[outcome] > 0
      ? markup`<td><a class="${outcome}" href="#${name}-${outcome}" aria-label="${FAMILIES[name].title}: ${summary[outcome]} ${outcome}">${summary[outcome]}</a></td>`
      : markup`<td class="none">·</td>`;
  return markup`<tr><th scope="row">${FAMILIES[name].title}</th>${OUTCOMES.map(cell)}</tr>\n`;
}

/** The probes of one family that have one outcome. */
function cellSection(report: Report, name: FamilyName, probes: readonly ProbeResult[], isFirst: boolean): Markup {
  const { title, why, reference } = FAMILIES[name];
  const outcome = probes[0]?.outcome;
  const entry = (probe: ProbeResult, index: number): Markup => {
    const remarks = [excuseOf(probe), probe.method === "decision" && "by decision"].filter(Boolean);
    return markup`<details${index === 0 && new Markup(" open")}><summary><code>${probe.id.slice(name.length + 1)}</code>${remarks.map((remark) => markup` <em>${remark}</em>`)}</summary>
${definitions(detailsOf(report, probe))}</details>\n`;
  };
  return markup`<section id="${name}-${outcome}" class="card ${outcome}${isFirst && " first"}">
<h3>${title} <span>${probes.length} ${outcome}</span></h3>
<p>${prose(why)}</p>
${adviceParagraphs(adviceForAll(probes))}
<p class="reference"><a href="${reference.url}">${reference.id}</a> ${reference.name} <a class="back" href="#map">Back to the map</a></p>
${probes.map(entry)}</section>\n`;
}
