import { onTestFinished } from "vitest";
import { openPipeline } from "../../src/core/gate/pipeline.ts";
import { Commands } from "../../src/core/run/commands.ts";
import { lendSandboxLevel } from "../support/caches.ts";
import { testWorld } from "../support/world.ts";
import { CODING } from "./support.ts";

/** A world with commands of its own, both ended with the running test. */
export async function testCommands({
  policy = CODING,
  files = {},
  git = false,
  env = {},
  session = undefined,
  ...options
} = {}) {
  const world = testWorld({ policy, files, git });
  lendSandboxLevel(world.state);
  world.caches.lend("supervisor");
  const variables = { ...world.env, ...(typeof env === "function" ? env(world) : env) };
  const pipeline = await openPipeline({ policy: world.policy, cwd: world.project, env: variables, ...options });
  const commands = new Commands(pipeline, session?.(pipeline.stateFolder));
  onTestFinished(() => commands.close().then(() => pipeline.close()));
  let scripts = 0;
  /** Runs text from a file, where no reader of commands can see it. */
  const script = (text, more) => {
    const name = `script-${scripts++}.sh`;
    world.write(name, text);
    return commands.spawn("bash", [name], more);
  };
  return { world, pipeline, commands, script };
}
