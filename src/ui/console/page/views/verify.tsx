import type { VNode } from "preact";
import { plural, printable } from "../../../../core/model/text.ts";
import { FAMILIES, type FamilyName } from "../../../../tools/verify/probes/families.ts";
import {
  byFamily,
  detailsOf,
  isFailure,
  OUTCOMES,
  type ProbeResult,
  type Report,
  summaryOf,
  summaryText,
} from "../../../../tools/verify/reports/report.ts";
import { fromNow } from "../../../render/time.ts";
import { useLoaded } from "../hooks/use-loaded.ts";
import { Fold } from "../parts/fold.tsx";
import { LongList } from "../parts/long-list.tsx";
import { Empty, Failure, Heading, Notice } from "../parts/messages.tsx";
import { Badge, Code, Facts, toneOf } from "../parts/text.tsx";
import type { ViewProps } from "./view.ts";

const REFRESH_MS = 5000;

export function Verify({ session }: ViewProps): VNode {
  const { value: report, error } = useLoaded(() => session.call("report", {}), REFRESH_MS);
  return (
    <>
      <Heading title="Verify">The latest run of the policy's tests and the boundary probes.</Heading>
      <Failure message={error?.message} />
      {report && <LatestReport report={report} />}
      {report === null && (
        <div class="card">
          <Empty icon="verify" title="No report yet">
            Run <code>ambit verify</code> in a project. It tries the policy's bounds in a throwaway world, and its
            report appears here.
          </Empty>
        </div>
      )}
    </>
  );
}

function LatestReport({ report }: { report: Report }): VNode {
  const { probes, summary } = report;
  const failures = probes.filter(isFailure).length;
  const title =
    failures > 0 ? `${plural(failures, "probe")} failed` : summary.held > 0 ? "The bounds held" : "Nothing was probed";
  const warnings = report.warnings.map(({ rule, origin, message }) => `${rule} (${origin}): ${message}`);
  const families = byFamily(probes).sort(([, a], [, b]) => Number(b.some(isFailure)) - Number(a.some(isFailure)));
  return (
    <>
      <section class="card body" aria-label="Summary">
        <h2 class={`verdict ${failures > 0 ? "bad" : summary.held > 0 ? "good" : "wary"}`}>{title}</h2>
        <Facts
          facts={[
            ["Target", report.target],
            ["Project", report.project],
            ["Ran", fromNow(Date.parse(report.time))],
            ["Command", report.command],
          ]}
        />
        <ul class="tiles">
          {OUTCOMES.map((outcome) => (
            <li key={outcome} class={summary[outcome] > 0 ? toneOf(outcome) : "plain"}>
              <b class="figure">{summary[outcome].toLocaleString()}</b> {outcome}
            </li>
          ))}
        </ul>
      </section>
      {[...report.notices, ...warnings].map((text) => (
        <Notice key={text} tone="wary">
          {printable(text)}
        </Notice>
      ))}
      <ul class="card rows" aria-label="Families of probes">
        {families.map(([name, members]) => (
          <li key={report.time + name}>
            <Family name={name} probes={members} report={report} />
          </li>
        ))}
      </ul>
    </>
  );
}

function Family({ name, probes, report }: { name: FamilyName; probes: readonly ProbeResult[]; report: Report }): VNode {
  const { title, why, fix } = FAMILIES[name];
  const failuresFirst = probes.toSorted((a, b) => Number(isFailure(b)) - Number(isFailure(a)));
  const summary = summaryOf(probes);
  const worst = probes.find(({ outcome }) => outcome === "breached") ?? probes.find(isFailure);
  const headline = (
    <>
      <Badge word={worst?.outcome ?? (summary.held > 0 ? "held" : "skipped")} />
      <span class="grow">{title}</span>
      <span class="muted">{summaryText(summary)}</span>
    </>
  );
  const content = (): VNode => (
    <div class="body">
      <p class="muted">{withCode(worst ? `${why} ${fix}` : why)}</p>
      <LongList items={failuresFirst} row={(probe) => <Probe probe={probe} report={report} />} />
    </div>
  );
  return <Fold summary={headline} content={content} />;
}

function Probe({ probe, report }: { probe: ProbeResult; report: Report }): VNode {
  const headline = (
    <>
      <Badge word={probe.outcome} />
      <span class="grow">
        <Code text={probe.id} />
      </span>
      {probe.known && <span class="muted">In the baseline</span>}
    </>
  );
  const content = (): VNode => (
    <div class="body">
      <Facts facts={detailsOf(report, probe)} />
    </div>
  );
  return <Fold summary={headline} content={content} />;
}

function withCode(markdown: string): (VNode | string)[] {
  return markdown.split("`").map((part, index) => (index % 2 ? <code key={index}>{part}</code> : part));
}
