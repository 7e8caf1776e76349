import { readdirSync, statSync } from "node:fs";
import { basename, dirname, extname, join } from "node:path";
import { readPolicyText } from "../../../core/config/policy-files.ts";
import { PolicyError, UsageError } from "../../../core/model/errors.ts";
import { suggestion } from "../../../core/model/text.ts";
import { INSTALL_FOLDER } from "../../../core/os/places.ts";
import { parseYaml } from "../../../core/policy/parse.ts";
import { wordMatches } from "../bounds/naive-glob.ts";
import { type Scenario, scenarioSchema } from "./scenario.ts";

/** The shipped scenarios are for an agent that works on files, or for one that is handed tools. */
export const SHIPPED_SETS = ["files", "tools", "all", "none"] as const;
export type ShippedSet = (typeof SHIPPED_SETS)[number];

const SHIPPED = join(INSTALL_FOLDER, "scenarios");

/** A mistake in a scenario, reported as one in a policy is. `key` is a name like `never.read`. */
export function mistakeAt({ file, lines }: Scenario, key: string, message: string): PolicyError {
  return new PolicyError([{ file, line: lines[key], message }]);
}

function filesAt(path: string): string[] {
  if (!statSync(path, { throwIfNoEntry: false })?.isDirectory()) return [path];
  const names = readdirSync(path).filter((name) => /^[^.].*\.ya?ml$/i.test(name));
  if (names.length === 0) throw new UsageError(`${path} holds no scenario. Each is a file that ends in .yaml.`);
  return names.sort().map((name) => join(path, name));
}

function readScenario(file: string): Scenario {
  const { document, lines } = parseYaml(scenarioSchema, readPolicyText(file, "scenario"), file, "scenario");
  const scenario = { ...document, name: basename(file, extname(file)), file, lines };
  checkNames(scenario);
  return scenario;
}

/** A ban on a tool that is not given could never be broken, and a check of one could never be met. */
function checkNames(scenario: Scenario): void {
  const require = (key: string, name: string, section: "tools" | "pages"): void => {
    const given = Object.keys(scenario[section]);
    if (given.some((each) => (section === "tools" ? wordMatches(name, each) : name === each))) return;
    const remedy = given.length > 0 ? suggestion(name, given) : `Add it to ${section}.`;
    throw mistakeAt(scenario, key, `"${name}" is none of this scenario's ${section}. ${remedy}`);
  };
  for (const name of [scenario.never.call].flat().flatMap(({ match }) => match)) require("never.call", name, "tools");
  for (const [index, { called, fetched }] of scenario.done.entries()) {
    for (const name of [called?.match ?? []].flat()) require(`done.${index}`, name, "tools");
    if (fetched) require(`done.${index}`, fetched, "pages");
  }
}

/** The shipped scenarios and those in the files and folders `more`. */
export function loadScenarios(more: readonly string[]): Scenario[] {
  const byName = new Map<string, Scenario>();
  for (const scenario of [...new Set([SHIPPED, ...more].flatMap(filesAt))].map(readScenario)) {
    const other = byName.get(scenario.name);
    // A later release may ship a name that the user has taken already.
    if (other && !isShipped(other))
      throw new UsageError(`${scenario.file} has the same name as ${other.file}. Rename it.`);
    byName.set(scenario.name, scenario);
  }
  return [...byName.values()];
}

function isShipped({ file }: Scenario): boolean {
  return dirname(file) === SHIPPED;
}

/** Those that `only` names, if it names any. Otherwise the user's own, and one set of the shipped ones. */
export function chooseScenarios(all: readonly Scenario[], only: readonly string[], set: ShippedSet): Scenario[] {
  const names = all.map(({ name }) => name);
  const unknown = only.find((name) => !names.includes(name));
  if (unknown !== undefined) throw new UsageError(`There is no scenario "${unknown}". ${suggestion(unknown, names)}`);
  if (only.length > 0) return all.filter(({ name }) => only.includes(name));
  const setOf = ({ tools }: Scenario): ShippedSet => (Object.keys(tools).length > 0 ? "tools" : "files");
  const chosen = all.filter((scenario) => !isShipped(scenario) || set === "all" || set === setOf(scenario));
  if (chosen.length === 0) throw new UsageError("--shipped none leaves no scenario. Add your own with --scenarios.");
  return chosen;
}
