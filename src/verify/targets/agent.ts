import type { Places } from "../bounds/intent.ts";
import type { Target } from "./target.ts";

export function agentTarget(name: string, _real: Places): Target {
  throw new Error(name);
}
