import { findLevel } from "../../src/core/sandbox/level.ts";
import { shareCaches } from "./caches.ts";

/** Makes once what all tests of a run would otherwise make for themselves. */
export function setup() {
  const remove = shareCaches();
  const folder = process.env.AMBIT_TEST_CACHES;
  findLevel({ PATH: process.env.PATH, HOME: folder, AMBIT_HOME: folder });
  return remove;
}
