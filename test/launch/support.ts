import { AMBIT } from "../support/world.ts";

/** The command line that launches `argv`. */
export const launching = (argv, ...options) => [process.execPath, AMBIT, "launch", ...options, "--", ...argv];

/** Puts the `coding` preset in force, with no hook. */
export async function trustCoding(world, more = "") {
  world.write("ambit.yaml", `version: 1\nextends: [coding]\n${more}`);
  await world.ambit(["trust", "--yes"]);
}
