import type { HttpRequest } from "../../../core/model/effect.ts";
import { alternatives, escapeGlob } from "../../../core/policy/glob.ts";
import type { Rule } from "../../../core/policy/rule.ts";
import { pathSamples } from "./path-samples.ts";

const USUAL_METHODS = ["GET", "POST", "DELETE", "HEAD"];

/** Sample requests: at least one for each way that the `methods` and `paths` of these rules can combine. */
export function requestSamples(rules: readonly Rule[]): HttpRequest[] {
  const methods = new Set([...USUAL_METHODS, ...rules.flatMap((rule) => rule.methods ?? []), "OTHER"]);
  // Each rule is a group of its own, as its methods may differ. A plain path is entered, to sample below it too.
  const asFileRules = rules.map((rule) => {
    const globs = (rule.paths ?? []).flatMap(alternatives).map((path) => path.split("*").map(escapeGlob).join("*"));
    return [{ ...rule, patterns: globs.flatMap((glob) => (glob.includes("*") ? glob : `${glob}/*`)), except: [] }];
  });
  const paths = [...pathSamples(asFileRules, undefined, false)].flatMap((path) =>
    path === "/" ? path : [path, `${path}/`],
  );
  return paths.flatMap((path) => [...methods].map((method) => ({ method, path })));
}
