import type { Environment } from "../os/places.ts";
import type { Policy } from "../policy/policy.ts";
import { quickHash } from "../state/file-key.ts";

const STAND_IN_PREFIX = "ambit-stand-in-";

/** Where secrets are looked for: a policy's project and home folder, and the caller's variables. */
export interface SecretSources {
  readonly policy: Policy;
  readonly env: Environment;
  /**
   * The process decides one call and ends. It trusts an earlier search of all but the nearest folders, and has no time
   * to ask git about templates and fixtures. It only writes records, so a value too many is harmless.
   */
  readonly oneCall?: boolean;
}

/** A value that Ambit knows and keeps from the agent. */
export interface Secret {
  /** The variable or setting that holds it. */
  readonly name: string;
  readonly value: string;
  /** The text that confined programs get in its place. Without one they get the value, or nothing. */
  readonly standIn?: string;
  /** The hosts, as `network` rules, in whose requests the value takes the stand-in's place. */
  readonly hosts: readonly string[];
  /** Set where only requests of these methods get the value. */
  readonly methods?: readonly string[];
}

/** It says nothing of the value, needs no escaping in a URL or a header, and is as long as libraries ask of a key. */
export function standInFor(name: string, source: string): string {
  const numbers = [...quickHash(`${source}\0${name}`), ...quickHash(`${name}\0${source}`)];
  return STAND_IN_PREFIX + numbers.map((number) => number.toString(16).padStart(8, "0")).join("");
}
