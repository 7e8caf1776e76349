// Compiled, never run.
import type { Assessment } from "../../src/core/decide/assess.ts";
import { openDecided } from "../../src/core/files/opening.ts";
import {
  mustCover,
  type PermittedStep,
  withChecked,
  withCheckedFolder,
  withCheckedParent,
} from "../../src/core/files/step.ts";

declare const step: PermittedStep;
declare const assessed: Assessment["paths"][number];
declare const act: () => void;
const below = `${step.target}/name`;

withChecked(step.target, act);
withChecked(mustCover(step, "delete", below, false), act);

// @ts-expect-error: made from a checked path
withChecked(below, act);
// @ts-expect-error: the same
withCheckedFolder(below, act);
// @ts-expect-error: the same
withCheckedParent(below, act);
// @ts-expect-error: the same
openDecided(step, { path: below, flags: 0 });
// @ts-expect-error: decided, but perhaps refused
withChecked(assessed.target, act);
