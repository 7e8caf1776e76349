/** `npm run test:all` runs every combination of client, user, browser and moment. `npm test` runs a fixed sample. */
export const RUNS_ALL = process.env.AMBIT_TEST_ALL === "1";

/** The cases that every run takes, and those that only `npm run test:all` adds. */
export const sampled = (usual, further) => (RUNS_ALL ? [...usual, ...further] : usual);

/** Every run has each client do a whole task. Its further cases are in the sample only for these. */
export const isSampledClient = (name) => RUNS_ALL || ["claude-code", "codex"].includes(name);
