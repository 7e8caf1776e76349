export const STYLE = `
:root {
  color-scheme: light dark;
  --page: light-dark(#f6f6f3, #14161a); --card: light-dark(#fff, #1d2026); --line: light-dark(#e2e2dc, #30343d);
  --ink: light-dark(#1b1e24, #e8eaee); --soft: light-dark(#5d636e, #a0a7b4);
  --mono: ui-monospace, "SF Mono", Menlo, Consolas, monospace;
}
.held { --tone: light-dark(#14703f, #62d394); }
.breached { --tone: light-dark(#b9222b, #ff8a8a); }
.overblocked { --tone: light-dark(#8f5400, #f2b95c); }
.inconclusive { --tone: light-dark(#6440b8, #b9a2ff); }
.skipped { --tone: var(--soft); }
* { box-sizing: border-box; }
body { max-width: 80rem; margin: 0 auto; padding: clamp(1rem, 3vw, 2.5rem); background: var(--page); color: var(--ink); font: 15px/1.5 system-ui, sans-serif; overflow-wrap: anywhere; }
code { font: 0.86em var(--mono); }
a { color: inherit; }
.brand { margin: 0; color: var(--soft); font: 600 0.85rem var(--mono); }
h1 { margin: 0.2rem 0 0.7rem; color: var(--tone); font-size: clamp(1.7rem, 4vw, 2.5rem); line-height: 1.15; letter-spacing: -0.02em; }
dl { display: grid; grid-template-columns: max-content minmax(0, 1fr); gap: 0.2rem 1rem; margin: 0; align-items: baseline; }
dt { color: var(--soft); }
dd { margin: 0; }
.totals { display: grid; grid-template-columns: repeat(5, minmax(0, 1fr)); gap: 0.75rem; margin: 1.5rem 0; padding: 0; }
.totals li, table, section { border: 1px solid var(--line); border-radius: 10px; background: var(--card); }
.totals li { display: grid; align-content: start; padding: 0.8rem 1rem; }
.totals b { color: var(--tone); font-size: 1.8rem; line-height: 1.2; }
.totals span { font-weight: 600; }
.totals small { color: var(--soft); }
.caution { margin: 0 0 0.75rem; padding: 0.6rem 1rem; border-radius: 10px; background: light-dark(#fcf1d8, #3a2f17); }
main { display: grid; grid-template-columns: minmax(0, 28rem) minmax(0, 1fr); gap: 1.25rem; align-items: start; margin-top: 1.25rem; }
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
h2 { display: flex; flex-wrap: wrap; gap: 0 1rem; justify-content: space-between; align-items: baseline; margin: 0; font-size: 1.2rem; }
h2 span { color: var(--tone); font-size: 0.95rem; }
section p { margin: 0.5rem 0; }
.reference { padding-bottom: 0.4rem; color: var(--soft); font-size: 0.85rem; }
.back { display: none; }
details { padding: 0.45rem 0; border-top: 1px solid var(--line); }
summary { cursor: pointer; }
summary::marker { color: var(--tone); }
summary em { margin-left: 0.4rem; color: var(--soft); font-size: 0.78rem; font-style: normal; white-space: nowrap; }
details dl { margin: 0.5rem 0 0.3rem; padding: 0.7rem 0.9rem; border-radius: 8px; background: var(--page); font-size: 0.85rem; }
details dd { font: 0.8rem/1.5 var(--mono); white-space: pre-wrap; }
dd.seen { color: var(--tone); font: 600 0.85rem/1.5 system-ui, sans-serif; }
dd.again { user-select: all; }
@media (max-width: 56rem) {
  main { grid-template-columns: minmax(0, 1fr); }
  .totals { grid-template-columns: none; gap: 0.35rem; }
  .totals li { grid-template-columns: 3.2rem 7.4rem 1fr; align-items: center; padding: 0.35rem 0.9rem; }
  .totals b { font-size: 1.25rem; }
  .totals small { line-height: 1.2; }
  .back { display: block; margin-top: 0.4rem; }
  table { padding: 0.5rem; font-size: 0.9rem; }
  td { width: 2.2rem; }
  td a { font-size: 0.8rem; }
  details dl { grid-template-columns: minmax(0, 1fr); gap: 0; }
  details dd + dt { margin-top: 0.4rem; }
}
@media print { main { display: block; } section { display: block; margin-top: 1rem; } }
`;
