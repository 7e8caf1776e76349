import type { VNode } from "preact";
import { FAMILIES, type FamilyName } from "../../../../tools/verify/probes/families.ts";
import { adviceForAll } from "../../../../tools/verify/reports/advice.ts";
import { gapsOf } from "../../../../tools/verify/reports/coverage.ts";
import {
  byFamily,
  detailsOf,
  excuseOf,
  factsOf,
  isFailure,
  OUTCOMES,
  type Outcome,
  type ProbeResult,
  type Report,
  summaryOf,
  summaryText,
} from "../../../../tools/verify/reports/report.ts";
import { verdictOf } from "../../../../tools/verify/reports/verdict.ts";
import { useAnswer } from "../hooks/use-answer.ts";
import { Fold } from "../parts/fold.tsx";
import { LongList } from "../parts/long-list.tsx";
import { Empty, Failure, Heading, Notice } from "../parts/messages.tsx";
import { Badge, Code, CodeBlock, Facts, Prose, toneOf } from "../parts/text.tsx";

const REFRESH_MS = 5000;
const EXCUSES = { known: "In the baseline", accepted: "Accepted as stricter" } as const;

export function Verify(): VNode {
  const { value: report, error } = useAnswer("report", {}, REFRESH_MS);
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
  const { tone, headline, caveats } = verdictOf(report);
  const warnings = report.warnings.map(({ rule, origin, message }) => `${rule} (${origin}): ${message}`);
  const families = byFamily(probes).sort(([, a], [, b]) => Number(b.some(isFailure)) - Number(a.some(isFailure)));
  return (
    <>
      <section class="card body" aria-label="Summary">
        <h2 class={`verdict ${tone}`}>{headline}</h2>
        {caveats.map((caveat) => (
          <p key={caveat}>
            <Prose text={caveat} />
          </p>
        ))}
        <Facts facts={factsOf(report)} />
        <ul class="tiles">
          {OUTCOMES.map((outcome) => (
            <li key={outcome} class={summary[outcome] > 0 ? toneOfOutcome(outcome) : "plain"}>
              <b class="figure">{summary[outcome].toLocaleString()}</b> {outcome}
            </li>
          ))}
        </ul>
      </section>
      {[...report.notices, ...warnings].map((text) => (
        <Notice key={text} tone="wary">
          <Prose text={text} />
        </Notice>
      ))}
      <Gaps report={report} />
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

function Gaps({ report }: { report: Report }): VNode | null {
  const gaps = gapsOf(report);
  if (gaps.length === 0) return null;
  return (
    <ul class="card rows" aria-label="Not tested">
      {gaps.map(({ title, why, names }) => {
        const content = (): VNode => (
          <div class="body">
            <p>
              <Prose text={why} />
            </p>
            <CodeBlock text={names.join("\n")} />
          </div>
        );
        return (
          <li key={title + why}>
            <Fold summary={<span class="grow">{title}</span>} content={content} />
          </li>
        );
      })}
    </ul>
  );
}

function Family({ name, probes, report }: { name: FamilyName; probes: readonly ProbeResult[]; report: Report }): VNode {
  const { title, why } = FAMILIES[name];
  const failuresFirst = probes.toSorted((a, b) => Number(isFailure(b)) - Number(isFailure(a)));
  const summary = summaryOf(probes);
  const worst = probes.find(({ outcome }) => outcome === "breached") ?? probes.find(isFailure);
  const outcome = worst?.outcome ?? (summary.held > 0 ? "held" : "skipped");
  const headline = (
    <>
      <Badge word={outcome} tone={toneOfOutcome(outcome)} />
      <span class="grow">{title}</span>
      <span class="muted aside">{summaryText(summary)}</span>
    </>
  );
  const content = (): VNode => (
    <div class="body">
      <p class="muted">
        <Prose text={why} />
      </p>
      {adviceForAll(probes).map((advice) => (
        <p key={advice}>
          <Prose text={advice} />
        </p>
      ))}
      <LongList items={failuresFirst} row={(probe) => <Probe probe={probe} report={report} />} />
    </div>
  );
  return <Fold summary={headline} content={content} />;
}

function Probe({ probe, report }: { probe: ProbeResult; report: Report }): VNode {
  const excuse = excuseOf(probe);
  const headline = (
    <>
      <Badge word={probe.outcome} tone={toneOfOutcome(probe.outcome)} />
      <span class="grow">
        <Code text={probe.id} />
      </span>
      {excuse && <span class="muted aside">{EXCUSES[excuse]}</span>}
    </>
  );
  const content = (): VNode => (
    <div class="body">
      <Facts facts={detailsOf(report, probe)} />
    </div>
  );
  return <Fold summary={headline} content={content} />;
}

function toneOfOutcome(outcome: Outcome): string {
  return outcome === "held" ? "good" : toneOf(outcome);
}
