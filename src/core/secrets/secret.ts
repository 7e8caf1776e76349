import { secureFileKey } from "../state/file-key.ts";

const STAND_IN_PREFIX = "ambit-stand-in-";
/** The methods that get a registry's token, which must not let a script publish. */
export const READING: readonly string[] = ["GET", "HEAD"];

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
  return STAND_IN_PREFIX + secureFileKey(`${source}\0${name}`);
}
