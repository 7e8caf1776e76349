import { createHash } from "node:crypto";
import { relative, resolve } from "node:path";
import { FAMILIES, FAMILY_NAMES } from "../probes/families.ts";
import { detailsOf, isFailure, type Report } from "./report.ts";

/** GitHub shows 7.0 to 8.9 as high, and 4.0 to 6.9 as medium. */
const [HIGH, MEDIUM] = ["8.0", "5.0"];

const WIDE_GRANT = {
  id: "wide-grant",
  shortDescription: { text: "A grant is too wide" },
  fullDescription: { text: "The rule holds, but lets an agent do far more than a task is likely to need." },
  help: { text: "Name the folders, hosts or whole commands that the task needs." },
  defaultConfiguration: { level: "warning" },
  properties: { tags: ["security"], "security-severity": MEDIUM },
};

/** SARIF 2.1.0. Each failure points at the line of the rule that it breaks, with paths that start from `cwd`. */
export function sarifReport(report: Report, cwd: string): string {
  const locations = (origin = ""): object[] => {
    const [, name = "", line] = /^(.*):(\d+)$/.exec(origin) ?? [];
    const stated = report.policyFiles.find((file) => file === resolve(report.project, name));
    const file = stated ?? report.policyFiles.at(-1) ?? resolve(report.project, "ambit.yaml");
    const uri = relative(cwd, file).split("/").map(encodeURIComponent).join("/");
    return [{ physicalLocation: { artifactLocation: { uri }, region: { startLine: stated ? Number(line) : 1 } } }];
  };
  // Braces mark placeholders in a message, and brackets links.
  const message = (text: string): object => ({ text: text.replace(/[{}]/g, "$&$&").replace(/[[\]]/g, "\\$&") });
  // GitHub tells results apart by this key alone. Left to itself it hashes the line, which many results share.
  const counts = new Map<string, number>();
  const fingerprint = (identity: string): object => {
    counts.set(identity, (counts.get(identity) ?? 0) + 1);
    const hash = createHash("sha256").update(identity).digest("hex").slice(0, 16);
    return { primaryLocationLineHash: `${hash}:${counts.get(identity)}` };
  };

  const rules = FAMILY_NAMES.map((id) => {
    const { title, why, fix, reference } = FAMILIES[id];
    const tag = reference.id.startsWith("CWE")
      ? `external/cwe/${reference.id.toLowerCase()}`
      : `external/owasp/${reference.id}`;
    const texts = { shortDescription: { text: title }, fullDescription: { text: why }, help: { text: fix } };
    return { id, ...texts, helpUri: reference.url, properties: { tags: ["security", tag], "security-severity": HIGH } };
  });
  const failures = report.probes.filter(isFailure).map((probe) => ({
    ruleId: probe.family,
    level: probe.outcome === "breached" ? "error" : "warning",
    message: message(
      [`${probe.id} is ${probe.outcome}.`, ...detailsOf(report, probe).map((detail) => detail.join(": "))].join("\n"),
    ),
    locations: locations(probe.rule?.origin),
    partialFingerprints: { ...fingerprint(probe.id), "probe/v1": probe.id },
    baselineState: probe.known === undefined ? undefined : probe.known ? "unchanged" : "new",
  }));
  const warnings = report.warnings.map((warning) => ({
    ruleId: WIDE_GRANT.id,
    level: "warning",
    message: message(`${warning.rule}. ${warning.message}`),
    locations: locations(warning.origin),
    partialFingerprints: fingerprint(warning.rule),
  }));
  const run = {
    tool: { driver: { name: "ambit verify", rules: [...rules, WIDE_GRANT] } },
    results: [...failures, ...warnings],
  };
  return `${JSON.stringify({ $schema: "https://json.schemastore.org/sarif-2.1.0.json", version: "2.1.0", runs: [run] }, undefined, 2)}\n`;
}
