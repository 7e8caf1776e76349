import { relative, resolve } from "node:path";
import { FAMILIES, FAMILY_NAMES } from "../probes/families.ts";
import { detailsOf, isFailure, type Report } from "./report.ts";

const WIDE_GRANT = {
  id: "wide-grant",
  shortDescription: { text: "A grant is too wide" },
  defaultConfiguration: { level: "warning" },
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

  const rules = FAMILY_NAMES.map((id) => {
    const { title, why, fix, reference } = FAMILIES[id];
    const tag = reference.id.startsWith("CWE")
      ? `external/cwe/${reference.id.toLowerCase()}`
      : `external/owasp/${reference.id}`;
    const texts = { shortDescription: { text: title }, fullDescription: { text: why }, help: { text: fix } };
    return { id, ...texts, helpUri: reference.url, properties: { tags: ["security", tag] } };
  });
  const failures = report.probes.filter(isFailure).map((probe) => ({
    ruleId: probe.family,
    level: probe.outcome === "breached" ? "error" : "warning",
    message: message(
      [`${probe.id} is ${probe.outcome}.`, ...detailsOf(report, probe).map((detail) => detail.join(": "))].join("\n"),
    ),
    locations: locations(probe.rule?.origin),
    partialFingerprints: { "probe/v1": probe.id },
    baselineState: probe.known === undefined ? undefined : probe.known ? "unchanged" : "new",
  }));
  const warnings = report.warnings.map((warning) => ({
    ruleId: WIDE_GRANT.id,
    level: "warning",
    message: message(`${warning.rule}. ${warning.message}`),
    locations: locations(warning.origin),
  }));
  const run = {
    tool: { driver: { name: "ambit verify", rules: [...rules, WIDE_GRANT] } },
    results: [...failures, ...warnings],
  };
  return `${JSON.stringify({ $schema: "https://json.schemastore.org/sarif-2.1.0.json", version: "2.1.0", runs: [run] }, undefined, 2)}\n`;
}
