import { posix } from "node:path";
import { isWithin } from "../model/paths.ts";
import { Expander } from "./expander.ts";
import type { Invocation } from "./invocation.ts";
import { type Exits, either, type State, withVariable } from "./state.ts";
import { known, type Value, vague } from "./value.ts";

export function cd(call: Invocation): Exits {
  const operands = call.args.filter((word) => !/^-(?:[LPe]+|-)$/.test(known(word) ?? ""));
  const variable = (name: string): Value | undefined => new Expander(call.state, call.context).lookUp(name)[0];
  const [operand = variable("HOME")] = operands;
  const outcome = enter(call, operand === "-" ? variable("OLDPWD") : operand);
  return operands.length > 1 ? { ...outcome, failed: [call.state] } : outcome;
}

export function pushd(call: Invocation): Exits {
  const [operand] = call.args;
  const isPlain = call.args.length === 1 && !/^[-+]/.test(known(operand) ?? "");
  const values = isPlain ? [call.cwd ?? vague("$PWD"), ...stackOf(call.state)] : [];
  const { ok, failed } = enter(call, isPlain ? operand : undefined);
  return { ok: ok.map((state) => withVariable(state, "DIRSTACK", { values })), failed };
}

export function popd(call: Invocation): Exits {
  const [top, ...values] = call.args.length === 0 ? stackOf(call.state) : [];
  const { ok, failed } = enter(call, top);
  return { ok: ok.map((state) => withVariable(state, "DIRSTACK", { values })), failed };
}

function stackOf(state: State): readonly Value[] {
  return state.variables.get("DIRSTACK")?.values ?? [];
}

function enter(call: Invocation, target: Value | undefined): Exits {
  const { state, analysis } = call;
  if (target === "") return either(state);
  const path = target === undefined ? undefined : call.path(target);
  const variables = new Map(state.variables).set("OLDPWD", { values: [state.cwd ?? vague("$OLDPWD")] });
  variables.delete("PWD");
  if (path === undefined) return { ok: [{ ...state, variables, cwd: undefined }], failed: [state] };

  // `cd` takes `..` off the path as written. Where that names no folder, it tries again as the kernel would.
  const isPhysical = call.args.some((word) => /^-\w*P/.test(known(word) ?? ""));
  const logical = isPhysical ? analysis.surroundings.realPath(path) : posix.resolve(path);
  const goesUp = /(?:^|\/)\.\.(?:\/|$)/.test(known(target) ?? "");
  const isSure = isSureFolder(call, logical) && (!goesUp || analysis.disk.kind(path) === "folder");
  const places = new Set([logical, goesUp && !isSure ? analysis.surroundings.realPath(path) : logical]);
  return { ok: [...places].map((cwd) => ({ ...state, variables, cwd })), failed: isSure ? [] : [state], output: "" };
}

/** Whether a folder is sure to exist on this execution path. */
export function isSureFolder({ state, analysis }: Invocation, path: string, access?: "write"): boolean {
  if (analysis.disk.isSurelyFolder(path, access)) return true;
  const normal = posix.resolve(path);
  const isMade = [...state.folders, ...analysis.freshFolders].some((made) => isWithin(made, normal));
  return isMade && !analysis.surroundings.kind(path) && !path.includes("/..") && !analysis.disk.mayBeRemoved(path);
}
