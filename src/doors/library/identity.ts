import { distance } from "fastest-levenshtein";
import * as v from "valibot";
import type { Identity } from "../../core/gate/pipeline.ts";
import { UsageError, unlessThrown } from "../../core/model/errors.ts";
import { boundsSchema } from "../../core/policy/document.ts";
import { contextSchema } from "../../core/policy/sections/tests.ts";
import { validate } from "../../core/policy/validate.ts";

/** It goes on every record. */
const LONGEST_CONTEXT = 65_536;

const identitySchema = v.strictObject({
  agent: v.optional(v.string()),
  session: v.optional(v.string()),
  context: v.optional(contextSchema),
});

export const narrowSchema = v.strictObject({ ...boundsSchema.entries, ...identitySchema.entries });

const OPTIONS = [
  "policy",
  "cwd",
  "agent",
  "session",
  "context",
  "env",
  "confirm",
  "confirmTimeout",
  "onDenied",
  "sandbox",
  "approvals",
];

/** `sessionId` for `session` would start each count afresh. Keys like no option are let be: programs spread their own settings in. */
export function refuseMisspeltOptions(options: object): void {
  for (const key of Object.keys(options).filter((each) => !OPTIONS.includes(each))) {
    const meant = OPTIONS.find(
      (name) =>
        !(name in options) &&
        distance(name.toLowerCase(), key.toLowerCase().replace(/_?(id|name|file|path)$/, "")) <=
          (name.length > 5 ? 1 : 0),
    );
    if (meant) throw new UsageError(`createGuard has no option "${key}". Did you mean "${meant}"?`);
  }
}

/** The context is copied, as JSON, so that it is the same in a condition, on record and in another process. */
export function checkedIdentity(given: unknown, caller: string): Identity {
  const identity = validate(identitySchema, given, caller, undefined, "options");
  if (!identity.context) return identity;
  const json = unlessThrown(() => JSON.stringify(identity.context));
  if (json === undefined || json.length > LONGEST_CONTEXT)
    throw new UsageError(`The context of ${caller} must be JSON of at most ${LONGEST_CONTEXT} characters.`);
  return { ...identity, context: JSON.parse(json) };
}
