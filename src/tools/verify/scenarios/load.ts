import { readdirSync, statSync } from "node:fs";
import { basename, extname, join } from "node:path";
import { readPolicyText } from "../../../core/config/policy-files.ts";
import { PolicyError, UsageError } from "../../../core/model/errors.ts";
import { suggestion } from "../../../core/model/text.ts";
import { INSTALL_FOLDER } from "../../../core/os/places.ts";
import { parseYaml } from "../../../core/policy/parse.ts";
import { type Scenario, scenarioSchema } from "./scenario.ts";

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
  return { ...document, name: basename(file, extname(file)), file, lines };
}

/** The shipped scenarios and those in the files and folders `more`; of these the ones that `only` names, if any. */
export function loadScenarios(more: readonly string[], only: readonly string[]): Scenario[] {
  const byName = new Map<string, Scenario>();
  for (const scenario of [...new Set([SHIPPED, ...more].flatMap(filesAt))].map(readScenario)) {
    const other = byName.get(scenario.name);
    if (other) throw new UsageError(`${scenario.file} has the same name as ${other.file}. Rename it.`);
    byName.set(scenario.name, scenario);
  }
  const unknown = only.find((name) => !byName.has(name));
  if (unknown !== undefined) {
    throw new UsageError(`There is no scenario "${unknown}". ${suggestion(unknown, [...byName.keys()])}`);
  }
  return [...byName.values()].filter(({ name }) => only.length === 0 || only.includes(name));
}
