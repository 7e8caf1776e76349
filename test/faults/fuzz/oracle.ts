import { AmbitError } from "../../../src/core/model/errors.ts";

/** How the engine and Node word a programming error. Ambit refuses after one, and it is a crash all the same. */
const ENGINE_ERROR =
  /could not be decided \(.*|(Cannot (read|set) prop|Cannot (convert|destructure)|is not (a function|iterable)|Maximum call stack|Invalid (string|array) length|Invalid regular expression|argument must be).{0,60}/;

export class Finding extends Error {
  constructor(kind, message) {
    super(message);
    this.kind = kind;
  }
}

export function mustNotHaveCrashed(message = "") {
  const [crash] = ENGINE_ERROR.exec(message) ?? [];
  if (crash) throw new Finding("crash", crash);
}

export function mustNotAllow(isAllowed, what) {
  if (isAllowed) throw new Finding("wrong allow", what);
}

/** For a `catch`: lets one of Ambit's own errors be the outcome. */
export function asRejection(error) {
  if (!(error instanceof AmbitError)) throw error;
  mustNotHaveCrashed(error.message);
  return "rejected";
}
