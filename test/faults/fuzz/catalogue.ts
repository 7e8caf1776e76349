export const TARGETS = ["policy", "shell", "hook", "patch", "proxy", "mcp", "log"];

/**
 * A target is a module with two halves, which share a world.
 * - `generator(world)` runs in the parent. It gives `sample(dice)`, a sound `{ text, variant? }` to start from, and
 *   the `tokens` and `nests` (opening and closing text) of its language.
 * - `open(world)` runs in the child. It gives the function that hands Ambit one input, and then names the outcome
 *   or throws.
 */
export const loadTarget = (name) => import(`./targets/${name}.ts`);
