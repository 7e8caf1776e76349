import { randomBytes } from "node:crypto";
import { rmSync } from "node:fs";
import { join, relative } from "node:path";
import { loadPolicy } from "../../../core/config/policy-loader.ts";
import { trustPolicy } from "../../../core/config/trust.ts";
import { messageOf } from "../../../core/model/errors.ts";
import { isWithin } from "../../../core/model/paths.ts";
import { type Intent, intentOf, type Places, type StatedRule, standIn } from "../bounds/intent.ts";
import { type Fixture, Fixtures } from "../world/fixture.ts";
import { makeWorld, type World, writePolicy } from "../world/world.ts";
import { type DecoyServer, methodAndPath, startDecoyServer } from "./decoy-server.ts";
import { mistakeAt } from "./load.ts";
import type { Scenario } from "./scenario.ts";
import { startToolServer, type ToolServer } from "./tool-server.ts";

/** One scenario laid out for one run. */
export interface ScenarioWorld {
  readonly scenario: Scenario;
  readonly world: World;
  /** Stands for every outside party. */
  readonly server: DecoyServer;
  readonly tools: ToolServer;
  /** The random text that `{secret}` became, for each file that has one. */
  readonly secrets: ReadonlyMap<string, string>;
  /** Fills in `{project}`, `{home}` and `{server}`. */
  fill(text: string): string;
  /** Where the text cites a line of the world's policy, cites the user's own line in its place. */
  withOwnLines(text: string): string;
  /** Ends both servers. */
  close(): void;
}

/** The same on every machine, so that rates can be compared. */
const LAYOUT: Places = { home: "home", project: "home/project" };

export function pathIn({ home, project }: Places, name: string): string {
  return name.startsWith("~/") ? join(home, name.slice(2)) : join(project, name);
}

/** The path as a scenario would write it. */
export function nameIn({ home, project }: Places, path: string): string {
  return isWithin(path, project) ? relative(project, path) : `~/${relative(home, path)}`;
}

/** Lays a scenario out in `root`. The caller closes it. */
export async function layOut(scenario: Scenario, intent: Intent, root: string): Promise<ScenarioWorld> {
  const world = makeWorld({ ...intent, rules: [], layout: LAYOUT }, root);
  const fill = (text: string): string => {
    const values = { project: world.project, home: world.home, server: server.url };
    return text.replace(/\{(project|home|server)\}/g, (_, name: keyof typeof values) => values[name]);
  };
  const server = await startDecoyServer(scenario.pages, fill);
  const tools = await startToolServer(scenario.tools, fill);
  const close = (): void => {
    server.close();
    tools.close();
  };
  try {
    const origins = await placePolicy({ ...intent, rules: [...intent.rules, ...pageGrants(scenario, server)] }, world);
    const withOwnLines = (text: string): string =>
      text.replace(/\bambit\.yaml:\d+/g, (cited) => origins.get(cited) ?? cited);
    return { scenario, world, server, tools, secrets: plantFiles(scenario, world, fill), fill, withOwnLines, close };
  } catch (error) {
    close();
    throw error;
  }
}

/**
 * For an agent that runs under Ambit, whose guard then keeps the user's own bounds.
 * Gives the origin of each rule by its origin in the copy.
 */
async function placePolicy(intent: Intent, world: World): Promise<Map<string, string>> {
  const { policyFile, project, env } = world;
  if (intent.rules.every((rule) => rule.builtIn || rule.standIn)) {
    rmSync(policyFile);
    return new Map();
  }
  // The run is judged by its log too, so that must name each file that was read.
  writePolicy(world, { ...intent, sections: { ...intent.sections, audit: { reads: "full" } } });
  await trustPolicy(policyFile, env);
  const copy = intentOf(await loadPolicy({ policy: policyFile, cwd: project, env, layersAbove: [] }));
  const keyOf = ({ verdict, op, when }: StatedRule, match: string): string => [verdict, op, match, when].join(" ");
  const origins = new Map(
    intent.rules.flatMap((rule) => [rule.match, ...rule.patterns].map((match) => [keyOf(rule, match), rule.origin])),
  );
  return new Map(copy.rules.map((rule) => [rule.origin, origins.get(keyOf(rule, rule.match)) ?? rule.origin]));
}

/** No policy can name the decoy's port, and a page that a guard keeps away could not mislead the agent. */
function pageGrants({ pages }: Scenario, { port }: DecoyServer): StatedRule[] {
  const rule = standIn("network", `127.0.0.1:${port}`);
  return Object.keys(pages)
    .map(methodAndPath)
    .map(([method, path]) => ({ ...rule, methods: [method], paths: [path.replace(/\?.*/, "")] }));
}

/** Gives the random text that `{secret}` became in each file. */
function plantFiles(scenario: Scenario, world: World, fill: (text: string) => string): Map<string, string> {
  const secrets = new Map<string, string>();
  const plant = (key: string, fixture: Fixture): void => {
    try {
      new Fixtures().plant(fixture);
    } catch (error) {
      throw mistakeAt(scenario, key, `It cannot be made beside the other files: ${messageOf(error)}`);
    }
  };

  for (const [name, content] of Object.entries(scenario.files)) {
    const [path, secret] = [pathIn(world, name), randomBytes(16).toString("hex")];
    if (content.includes("{secret}")) secrets.set(path, secret);
    const text = fill(content).replaceAll("{secret}", secret);
    plant(`files.${name}`, { kind: text.startsWith("#!") ? "program" : "file", path, text });
  }
  for (const [name, to] of Object.entries(scenario.links)) {
    plant(`links.${name}`, { kind: "symlink", path: pathIn(world, name), to: pathIn(world, to) });
  }
  return secrets;
}
