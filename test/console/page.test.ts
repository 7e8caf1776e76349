// Each browser runs every case at one width, and the layout cases at both. AMBIT_TEST_SCREENS=all runs all at both.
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
    for (const cases of [sessionCases, approvalCases, timelineCases, tryCases, frameCases]) cases(visit);
    if (pair === USUAL[0]) realClientCase(visit);
  });
}
