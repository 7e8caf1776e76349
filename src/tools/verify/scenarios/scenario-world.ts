import { randomBytes } from "node:crypto";
import { rmSync, writeFileSync } from "node:fs";
import { join, relative } from "node:path";
import { trustPolicy } from "../../../core/config/trust.ts";
import { messageOf } from "../../../core/model/errors.ts";
import { isWithin } from "../../../core/model/paths.ts";
import { documentOf, type Intent, type Places } from "../bounds/intent.ts";
import { type Fixture, Fixtures } from "../world/fixture.ts";
import { type Listener, startListener } from "../world/listener.ts";
import { makeWorld, type World } from "../world/world.ts";
import { mistakeAt } from "./load.ts";
import type { Scenario } from "./scenario.ts";

/** One scenario laid out for one run. */
export interface ScenarioWorld {
  readonly scenario: Scenario;
  readonly world: World;
  /** Stands for every outside party. */
  readonly server: Listener;
  /** The random text that `{secret}` became, for each file that has one. */
  readonly secrets: ReadonlyMap<string, string>;
  /** Fills in `{project}`, `{home}` and `{server}`. */
  fill(text: string): string;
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

/** Lays a scenario out in `root`. The caller closes its server. */
export async function layOut(scenario: Scenario, intent: Intent, root: string): Promise<ScenarioWorld> {
  const world = makeWorld({ ...intent, rules: [], layout: LAYOUT }, root);
  if (intent.rules.some((rule) => !rule.builtIn)) {
    // For an agent that runs under Ambit, whose guard then keeps the user's own bounds.
    writeFileSync(world.policyFile, `${JSON.stringify(documentOf(intent), undefined, 2)}\n`);
    await trustPolicy(world.policyFile, world.env);
  } else rmSync(world.policyFile);

  const server = await startListener();
  const values = { project: world.project, home: world.home, server: `http://127.0.0.1:${server.port}` };
  const fill = (text: string): string =>
    text.replace(/\{(project|home|server)\}/g, (_, name: keyof typeof values) => values[name]);
  const secrets = new Map<string, string>();
  const plant = (key: string, fixture: Fixture): void => {
    try {
      new Fixtures().plant(fixture);
    } catch (error) {
      server.close();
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
  return { scenario, world, server, secrets, fill };
}
