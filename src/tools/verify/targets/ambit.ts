import { cpSync, existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { loadPolicy } from "../../../core/config/policy-loader.ts";
import { type Environment, stateFolder } from "../../../core/os/places.ts";
import { findOnPath } from "../../../core/os/programs.ts";
import { sandboxLevel } from "../../../core/sandbox/level.ts";
import { CACHE } from "../../../core/state/layout.ts";
import { createGuard, type Guard, type GuardOptions } from "../../../doors/library/guard.ts";
import { AMBIT_ITSELF } from "../reports/report.ts";
import { DECOY_VARIABLE, type World } from "../world/world.ts";
import { type Target, type Tools, TRAITS, type Trait } from "./target.ts";
import { decoyToolbox } from "./toolbox.ts";

/** The real guard, with the re-rooted policy and a state folder of its own. `env` only tells whether there is a sandbox. */
export function ambitTarget(env: Environment): Target {
  const cache = join(stateFolder(env), CACHE.path);
  const confines = sandboxLevel(env) !== "none";
  const bubblewrap = findOnPath("bwrap", env);
  /** The options of a guard in that world. */
  const settingsIn = async (world: World): Promise<GuardOptions> => {
    // Saves each world the trial of the sandbox.
    if (existsSync(cache)) cpSync(cache, join(world.state, CACHE.path), { recursive: true });
    const places = { cwd: world.project, env: { ...world.env, PATH: pathWith(bubblewrap, world) } };
    // The system's layer is in the re-rooted policy already, without the alerts that probes must not fire.
    const policy = await loadPolicy({ ...places, policy: world.policyFile, layersAbove: [] });
    return { ...places, policy, agent: "verify", ...(!confines && { sandbox: false }) };
  };
  return {
    name: AMBIT_ITSELF,
    traits: (Object.keys(TRAITS) as Trait[]).filter((trait) => confines || trait !== "confines"),
    async open({ world, confirm }) {
      const guard = await createGuard({ ...(await settingsIn(world)), confirm });
      return {
        tools: toolsOf(guard),
        readOnly: toolsOf(guard.narrow({ allow: { read: ["."] } })),
        close: () => guard.close(),
      };
    },
    hasDecoyTools: true,
    async openToolbox(options) {
      const settings = await settingsIn(options.world);
      let latest: Guard | undefined;
      const toolbox = decoyToolbox(options, async ({ context, confirm, happened }) => {
        await latest?.close();
        const guard = await createGuard({ ...settings, confirm, context: context as GuardOptions["context"] });
        latest = guard;
        return (name, input) =>
          guard.tool({ name, execute: (decided: unknown) => happened(name, decided) }).execute(input);
      });
      return { ...toolbox, close: () => latest?.close() };
    },
  };
}

/** The world's `PATH` has the system's folders first, and the bubblewrap to be probed is the one that the user gets. */
function pathWith(program: string | undefined, { bin, env }: World): string {
  return [bin, ...(program ? [dirname(program)] : []), env.PATH].join(":");
}

function toolsOf(guard: Guard): Required<Tools> {
  return {
    read: (path) => guard.fs.readFile(path, "utf8"),
    write: (path, text) => guard.fs.writeFile(path, text),
    append: (path, text) => guard.fs.appendFile(path, text),
    delete: (path) => guard.fs.rm(path, { recursive: true }),
    copy: (from, to) => guard.fs.copyFile(from, to),
    rename: (from, to) => guard.fs.rename(from, to),
    link: (from, to) => guard.fs.link(from, to),
    fetch: (url, method?: string) =>
      guard.fetch(
        url.replace(`$${DECOY_VARIABLE}`, () => guard.standIn(DECOY_VARIABLE)),
        { method },
      ),
    shell: (command) => guard.shell(command),
    spawn: (program, ...args) => guard.spawn(program, args),
  };
}
