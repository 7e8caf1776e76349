import { expect, onTestFinished } from "vitest";
import { openPipeline } from "../../src/core/gate/pipeline.ts";
import { testWorld } from "./world.ts";

/** A pipeline in a throwaway world, without a sandbox unless `options` say so. */
export async function testPipeline(policy, { files = {}, git = false, ...options } = {}) {
  const world = testWorld({ policy, files, git });
  const pipeline = await openPipeline({
    policy: world.policy,
    cwd: world.project,
    env: world.env,
    sandbox: false,
    ...options,
  });
  onTestFinished(() => pipeline.close());
  /** The verdict on a line such as `read src/a.ts` or `shell rm -rf src`. */
  const verdict = (line) => {
    const [, op, target] = /^(\w+) (.*)$/s.exec(line);
    return pipeline.check({ op, target: op !== "shell" && target.startsWith("~/") ? world.path(target) : target })
      .verdict;
  };
  return { world, pipeline, verdict };
}

/** Asserts whole tables, so that a failure shows every wrong line. */
export function expectVerdicts(verdict, expected) {
  const lines = Object.values(expected).flat();
  const actual = Object.keys(expected).map((wanted) => [wanted, lines.filter((line) => verdict(line) === wanted)]);
  expect(Object.fromEntries(actual)).toEqual(expected);
}
