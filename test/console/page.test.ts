// Each browser works at one width, and checks the layout at both. Cases in which browsers do not differ run once.
// AMBIT_TEST_SCREENS=all runs every case in both browsers at both widths.
import { test } from "vitest";
import { describeInBrowser } from "../support/console.ts";
import { approvalCases } from "./page/approvals.ts";
import { frameCases } from "./page/frame.ts";
import { realClientCase } from "./page/real-client.ts";
import { sessionCases } from "./page/sessions.ts";
import { timelineCases } from "./page/timeline.ts";
import { tryCases } from "./page/try.ts";

const USUAL = ["chromium desktop", "firefox phone"];
const OTHER = process.env.AMBIT_TEST_SCREENS === "all" ? ["chromium phone", "firefox desktop"] : [];

for (const pair of [...USUAL, ...OTHER]) {
  describeInBrowser(...pair.split(" "), (visit) => {
    const testOnce = pair === USUAL[0] || OTHER.length > 0 ? test : () => {};
    for (const cases of [sessionCases, approvalCases, timelineCases, tryCases, frameCases]) cases(visit, testOnce);
    if (pair === USUAL[0]) realClientCase(visit);
  });
}
