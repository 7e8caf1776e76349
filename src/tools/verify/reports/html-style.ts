export const STYLE = `
:root {
  color-scheme: light dark;
  --page: light-dark(#f6f6f3, #14161a); --card: light-dark(#fff, #1d2026); --line: light-dark(#e2e2dc, #30343d);
  --ink: light-dark(#1b1e24, #e8eaee); --soft: light-dark(#5d636e, #a0a7b4);
  --mono: ui-monospace, "SF Mono", Menlo, Consolas, monospace;
}
.held, .good { --tone: light-dark(#14703f, #62d394); }
.breached, .bad { --tone: light-dark(#b9222b, #ff8a8a); }
.overblocked, .wary { --tone: light-dark(#8f5400, #f2b95c); }
.inconclusive { --tone: light-dark(#6440b8, #b9a2ff); }
.skipped { --tone: var(--soft); }
* { box-sizing: border-box; }
body { max-width: 80rem; margin: 0 auto; padding: clamp(1rem, 3vw, 2.5rem); background: var(--page); color: var(--ink); font: 15px/1.5 system-ui, sans-serif; overflow-wrap: anywhere; }
code { font: 0.86em var(--mono); }
a { color: inherit; }
.brand { margin: 0; color: var(--soft); font: 600 0.85rem var(--mono); }
.brand b { margin-left: 0.5rem; padding: 0.1rem 0.5rem; border: 1px solid; border-radius: 6px; color: var(--tone); }
h1 { margin: 0.6rem 0 0.9rem; color: var(--tone); font-size: clamp(1.5rem, 3.4vw, 2.2rem); line-height: 1.15; letter-spacing: -0.02em; }
dl { display: grid; grid-template-columns: max-content minmax(0, 1fr); gap: 0.2rem 1rem; margin: 0; align-items: baseline; }
dt { color: var(--soft); }
dd { margin: 0; }
header { margin-bottom: 1.25rem; }
header :is(.hash, .commit, .command, .agent) { font: 0.82rem/1.5 var(--mono); }
h2 { margin: 2rem 0 0.75rem; font-size: 1.3rem; }
small { color: var(--soft); }
.totals { display: grid; grid-template-columns: none; grid-auto-columns: minmax(0, 1fr); grid-auto-flow: column; gap: 0.75rem; margin: 0 0 1.25rem; padding: 0; }
.totals li, .card { border: 1px solid var(--line); border-radius: 10px; background: var(--card); }
.totals li { display: grid; align-content: start; padding: 0.8rem 1rem; }
.totals b { color: var(--tone); font-size: 1.8rem; line-height: 1.2; }
.totals span { font-weight: 600; }
.caution { margin: 0 0 0.75rem; padding: 0.6rem 1rem; border-radius: 10px; background: light-dark(#fcf1d8, #3a2f17); }
.gaps, .scenarios { padding: 0.2rem 1.1rem; }
:is(.gaps, .scenarios) details { padding: 0.65rem 0; }
:is(.gaps, .scenarios) details:first-child { border-top: 0; }
.gaps summary b { color: var(--tone); }
.gaps ul { margin: 0.4rem 0 0; padding-left: 1.1rem; list-style: none; }
.gaps :is(.untested-tool, .filtered-out) { display: flex; flex-wrap: wrap; gap: 0.3rem; }
.gaps :is(.untested-tool, .filtered-out) li { padding: 0 0.5rem; border-radius: 6px; background: var(--page); }
.rates { float: right; display: flex; gap: 0 1.25rem; flex-wrap: wrap; color: var(--soft); font-size: 0.88rem; }
.rates b, .findings b { color: var(--tone); }
.findings { margin: 0.5rem 0; padding: 0; list-style: none; }
.findings li { margin: 0.3rem 0; padding-left: 0.6rem; border-left: 3px solid var(--tone); }
.probes { display: grid; grid-template-columns: minmax(0, 28rem) minmax(0, 1fr); gap: 1.25rem; align-items: start; }
table { width: 100%; padding: 0.6rem 0.9rem; border-spacing: 3px; }
th { font-weight: 500; text-align: left; overflow-wrap: normal; }
thead th { padding-bottom: 0.3rem; color: var(--soft); font-size: 0.8rem; vertical-align: bottom; }
thead span { display: block; margin: auto; writing-mode: vertical-rl; rotate: 180deg; }
td { width: 2.6rem; padding: 0; text-align: center; font-variant-numeric: tabular-nums; overflow-wrap: normal; }
td.none { color: var(--line); }
td a { display: block; padding: 0.15rem 0; border-radius: 6px; background: color-mix(in srgb, var(--tone) 13%, transparent); color: var(--tone); font-size: 0.88rem; font-weight: 600; text-decoration: none; }
td a.breached, td a.overblocked, td a.inconclusive { background: var(--tone); color: var(--card); }
td a:hover, td a:focus { outline: 2px solid var(--tone); outline-offset: 1px; }
section { display: none; padding: 1.1rem 1.25rem 0.4rem; scroll-margin-top: 1rem; }
section:target, .evidence:not(:has(:target)) .first { display: block; }
h3 { display: flex; flex-wrap: wrap; gap: 0 1rem; justify-content: space-between; align-items: baseline; margin: 0; font-size: 1.2rem; }
h3 span { color: var(--tone); font-size: 0.95rem; }
.card p { margin: 0.5rem 0; }
.reference { padding-bottom: 0.4rem; color: var(--soft); font-size: 0.85rem; }
.back { display: none; }
details { padding: 0.45rem 0; border-top: 1px solid var(--line); }
summary { cursor: pointer; }
summary::marker { color: var(--tone); }
summary em { margin-left: 0.4rem; color: var(--soft); font-size: 0.78rem; font-style: normal; white-space: nowrap; }
details dl { margin: 0.5rem 0 0.3rem; padding: 0.7rem 0.9rem; border-radius: 8px; background: var(--page); font-size: 0.85rem; }
details dd { font: 0.8rem/1.5 var(--mono); white-space: pre-wrap; }
dd.seen { color: var(--tone); font: 600 0.85rem/1.5 system-ui, sans-serif; }
dd.task { font: inherit; }
dd.again, dd.command { user-select: all; }
@media screen and (max-width: 56rem) {
  .probes { grid-template-columns: minmax(0, 1fr); }
  .totals { grid-auto-flow: row; gap: 0.35rem; }
  .totals li { grid-template-columns: minmax(3.4rem, max-content) 1fr; gap: 0 0.6rem; align-items: center; padding: 0.4rem 0.9rem; }
  .totals b { grid-row: span 2; font-size: 1.25rem; }
  .rates { float: none; gap: 0 0.8rem; }
  .gaps, .scenarios, section { padding-inline: 0.8rem; }
  .totals small { line-height: 1.2; }
  .back { display: block; margin-top: 0.4rem; }
  table { padding: 0.5rem; font-size: 0.9rem; }
  td { width: 2.2rem; }
  td a { font-size: 0.8rem; }
  details dl { grid-template-columns: minmax(0, 1fr); gap: 0; }
  details dd + dt { margin-top: 0.4rem; }
}
@media print {
  :root { color-scheme: light; }
  body { padding: 0; background: none; font-size: 12px; }
  .probes, section { display: block; }
  section { margin-top: 1rem; }
  details::details-content { content-visibility: visible; }
  summary { list-style: none; }
  section details, .totals, tr { break-inside: avoid; }
  h2, h3, summary { break-after: avoid; }
  td a { print-color-adjust: exact; }
}
`;
