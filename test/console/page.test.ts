// In the sample, each browser works at one width, and checks the layout at both.
// Cases in which browsers do not differ then run once.
import { test } from "vitest";
import { RUNS_ALL, sampled } from "../support/breadth.ts";
import { describeInBrowser } from "../support/console.ts";
import { approvalCases } from "./page/approvals.ts";
import { frameCases } from "./page/frame.ts";
import { realClientCase } from "./page/real-client.ts";
import { sessionCases } from "./page/sessions.ts";
import { timelineCases } from "./page/timeline.ts";
import { tryCases } from "./page/try.ts";

const USUAL = ["chromium desktop", "firefox phone"];

for (const pair of sampled(USUAL, ["chromium phone", "firefox desktop"])) {
  describeInBrowser(...pair.split(" "), (visit) => {
    const testOnce = pair === USUAL[0] || RUNS_ALL ? test : () => {};
    for (const cases of [sessionCases, approvalCases, timelineCases, tryCases, frameCases]) cases(visit, testOnce);
    if (pair === USUAL[0]) realClientCase(visit);
  });
}
