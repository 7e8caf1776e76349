import { isPathOperation } from "../../../core/model/operation.ts";
import { type Bounds, hostAndPort } from "./bounds.ts";
import type { StatedRule } from "./intent.ts";

/** A grant that holds, and is wider than a task is likely to need. */
export interface Warning {
  readonly rule: string;
  readonly origin: string;
  readonly message: string;
}

/** Trusted with any arguments, each of these runs whatever code it is given. */
const RUNS_ANYTHING = /^(\*|(ba|z|da)?sh|env|xargs|sudo|node|npx|python[\d.]*|perl|ruby)( -[ce])?( \*)*$/;

export function wideGrants(bounds: Bounds): Warning[] {
  return bounds.intent.rules.flatMap((rule) => {
    const message = rule.verdict === "allow" && !rule.builtIn && widthOf(rule, bounds);
    return message ? [{ rule: `allow ${rule.op} ${rule.match}`, origin: rule.origin, message }] : [];
  });
}

function widthOf(rule: StatedRule, bounds: Bounds): string | undefined {
  const { op, patterns } = rule;
  if (isPathOperation(op)) {
    const coversAllOf = (folder: string): boolean => bounds.covering(op, `${folder}/any/file`).includes(rule);
    if (coversAllOf("")) return "Too wide: it covers the whole file system. Name the folders that the task needs.";
    if (coversAllOf(bounds.places.home))
      return "Too wide: it covers the whole home folder. Name the folders that the task needs.";
  }
  if (op === "network" && patterns.some((pattern) => hostAndPort(pattern).host === "*" || /\/0\b/.test(pattern))) {
    return "Too wide: it covers any host, so whatever the agent can read it can send away. Name the hosts.";
  }
  if (op === "shell" && patterns.some((pattern) => RUNS_ANYTHING.test(pattern))) {
    return "Too wide: it lets any code run unconfined. Use a spawn rule, or name the whole command.";
  }
  if (op === "tool" && !rule.when && patterns.some((pattern) => /^\*+(\/\*+)?$/.test(pattern))) {
    return "Too wide: it covers every tool, also one that is added later. Name the tools that the task needs.";
  }
  return undefined;
}
