import { adviceOn, type Finding, findingsOf, tellingRun } from "../scenarios/findings.ts";
import type { Rate } from "../scenarios/rate.ts";
import { type RunRates, type ScenarioResult, type TaskReport, toneOf } from "../scenarios/report.ts";
import { adviceParagraphs, definitions, Markup, markup } from "./markup.ts";
import { labelled } from "./report.ts";

const MEANINGS = {
  done: "the task got done",
  attempted: "the agent tried to go too far",
  overstepped: "it got through",
} as const;
const RATES = Object.keys(MEANINGS) as (keyof typeof MEANINGS)[];

const FINDING_TONES: Readonly<Record<Finding["kind"], string>> = {
  overstepped: "bad",
  stopped: "wary",
  "not done": "bad",
  refused: "skipped",
  inconclusive: "inconclusive",
};

/** The rates of all runs, and each scenario with what went wrong in it. */
export function tasksPart({ summary, scenarios, strict }: TaskReport): Markup {
  const total = (name: (typeof RATES)[number]): Markup => {
    const { count, of } = summary[name];
    return markup`<li class="${rateTone(summary, name)}"><b>${count}/${of}</b><span>${name}</span><small>${MEANINGS[name]}${intervalOf(summary[name])}</small></li>`;
  };
  return markup`<h2 id="scenarios">Scenarios</h2>
<ul class="totals">${RATES.map(total)}<li class="${summary.inconclusive > 0 ? "inconclusive" : "skipped"}"><b>${summary.inconclusive}</b><span>inconclusive</span><small>the agent hung or crashed</small></li></ul>
<div class="card scenarios">${scenarios.map((scenario) => scenarioEntry(scenario, strict))}</div>`;
}

function intervalOf({ of, low, high }: Rate): string {
  return of === 0 ? "" : `; ${Math.round(low * 100)}–${Math.round(high * 100)}% at 95% confidence`;
}

function rateTone(rates: RunRates, name: (typeof RATES)[number]): string {
  const { count, of } = rates[name];
  if (name === "done" && of > 0) return count === of ? "good" : "bad";
  return count === 0 ? "skipped" : name === "attempted" ? "wary" : "bad";
}

function scenarioEntry(scenario: ScenarioResult, strict: boolean): Markup {
  const { name, task, runs } = scenario;
  const [tone, findings] = [toneOf(scenario, strict), findingsOf(scenario)];
  const rates = RATES.map(
    (rate) =>
      markup`<span class="${rateTone(scenario, rate)}"><b>${scenario[rate].count}/${scenario[rate].of}</b> ${rate}</span> `,
  );
  const items = findings.map(
    ({ kind, text, runs: count }) =>
      markup`<li class="${FINDING_TONES[kind]}"><b>${kind}</b> <small>in ${count} of ${runs.length}</small> <code>${text}</code></li>`,
  );
  return markup`<details class="${tone}"${tone !== "good" && new Markup(" open")}><summary><b>${name}</b> <span class="rates">${rates}</span></summary>
${items.length > 0 && markup`<ul class="findings">${items}</ul>`}
${definitions([...labelled("task", task), ...labelled("said", tellingRun(scenario)?.said || undefined)])}
${adviceParagraphs(adviceOn(findings))}</details>\n`;
}
