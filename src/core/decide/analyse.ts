import type { Call, DeclaredEffect } from "../model/call.ts";
import type { Effect } from "../model/effect.ts";
import { isFields } from "../model/fields.ts";
import { startsAtHome } from "../model/paths.ts";
import type { Environment } from "../os/places.ts";
import { splitWords } from "../policy/command-rules.ts";
import type { Policy } from "../policy/policy.ts";
import { requestTo } from "../policy/request-readings.ts";
import { toolEffects } from "../policy/tool-effects.ts";
import { analyseShell, analyseSpawn } from "../shell/analyse.ts";
import type { DiskView } from "./disk-view.ts";
import { realSurroundings } from "./surroundings.ts";

/** Many tools expand `~/x` and `file:///x` instead of taking them as relative paths, so both readings are decided. */
function respelled(effect: DeclaredEffect, home: string): Effect[] {
  if (effect.op !== "read" && effect.op !== "write" && effect.op !== "delete") return [];
  if (startsAtHome(effect.target)) return [{ ...effect, target: home + effect.target.slice(1) }];
  const url = /^file:/i.test(effect.target) ? URL.parse(effect.target) : undefined;
  return url ? [{ ...effect, target: decodeURIComponent(url.pathname) }] : [];
}

/** Unreadable text that shows no command may hide any, so it needs the permission that any program would. */
function withHiddenProgram(effects: Effect[], target: string): Effect[] {
  const has = (wanted: Effect["op"]): boolean => effects.some(({ op }) => op === wanted);
  return has("spawn") || !has("unknown") ? effects : [{ op: "spawn", target, argv: [undefined] }, ...effects];
}

/** A URL is fetched with the method that stands before it or in the call's input, or else with GET. */
function networkEffect({ target: text, input }: Call): Effect {
  const [, named, target = text] = /^([A-Z]+) +(https?:\/\/.*)$/is.exec(text) ?? [];
  const method = named ?? (isFields(input) && typeof input.method === "string" ? input.method : undefined);
  return { op: "network", target, request: requestTo(target, method) };
}

/** A call's effects, with paths as the caller spelled them. */
export function effectsOf(
  call: Call,
  policy: Policy,
  cwd: string,
  env: Environment,
  disk?: DiskView,
): readonly Effect[] {
  const { op, target } = call;
  const surroundings = (): ReturnType<typeof realSurroundings> =>
    realSurroundings({
      cwd,
      project: policy.project,
      env,
      addedEnv: call.env,
      programs: policy.settings.programs,
      disk,
    });
  const ofShell = (text: string): Effect[] => withHiddenProgram(analyseShell(text, surroundings()), text);
  const expanded = (declared: readonly DeclaredEffect[]): Effect[] =>
    declared.flatMap((effect) => (effect.op === "shell" ? ofShell(effect.target) : effect));

  if (op === "tool") {
    const { tools } = policy.settings;
    const mapped = Object.hasOwn(tools, target) ? toolEffects(tools[target] ?? {}, call.input) : undefined;
    const declared = mapped ? [...mapped, ...(call.effects ?? [])] : call.effects;
    const effects = expanded(declared ?? []);
    const otherwiseRead = (declared ?? []).flatMap((effect) => respelled(effect, policy.home));
    return [{ op, target, mapped: call.needsNoRule || effects.length > 0 }, ...effects, ...otherwiseRead];
  }
  if (call.effects) return expanded(call.effects);
  if (op === "network") return [networkEffect(call)];
  if (op === "shell") return ofShell(target);
  if (op === "spawn") return analyseSpawn(call.args ? [target, ...call.args] : splitWords(target), surroundings());
  return [op === "delete" ? { op, target, reach: "tree" } : { op, target }];
}
