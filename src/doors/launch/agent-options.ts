// Checks `--reach`, `--pass-env` and `--share`, which `ambit launch` and `ambit verify --task` both take.
import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { redact } from "../../core/audit/redact.ts";
import { UsageError } from "../../core/model/errors.ts";
import type { Environment } from "../../core/os/places.ts";
import { isLoopbackName } from "../../core/os/proxy-variables.ts";
import { parseHostPattern } from "../../core/policy/network-rules.ts";

/** The port, if `host` is a server on this machine. Throws if it is no host, or means every such server. */
export function localPort(host: string): number[] {
  const pattern = parseHostPattern(host);
  if (!pattern)
    throw new UsageError(`--reach cannot be "${host}". Give a host, such as api.example.com, or host:port.`);
  if (!isLoopbackName(pattern.key)) return [];
  if (typeof pattern.port === "number") return [pattern.port];
  throw new UsageError(`--reach ${host} would open every server on this machine. Name a port, as in localhost:11434.`);
}

export function passedVariables(env: Environment, names: readonly string[]): Record<string, string> {
  const valueOfName = (name: string): string => {
    const value = env[name];
    if (value !== undefined) return value;
    throw new UsageError(
      name.includes("=")
        ? "--pass-env takes a variable's name alone. Export the variable, then name it."
        : `--pass-env names ${redact(name)}, which is not set. Export it first.`,
    );
  };
  return Object.fromEntries(names.map((name) => [name, valueOfName(name)]));
}

export function sharedPaths(cwd: string, names: readonly string[]): string[] {
  const paths = names.map((name) => resolve(cwd, name));
  const missing = paths.find((path) => !existsSync(path));
  if (missing !== undefined) throw new UsageError(`--share names ${missing}, which does not exist.`);
  return paths;
}
