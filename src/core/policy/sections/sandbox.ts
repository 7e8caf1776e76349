import * as v from "valibot";

export const sandboxSection = v.strictObject({
  /** More variables to pass to confined commands; `*` is a wildcard. */
  env: v.optional(v.array(v.string())),
  /** Commands that never end, in the form of `spawn` rules. */
  servers: v.optional(v.array(v.string())),
  /** `false` keeps the ports that commands listen on from this machine's loopback. */
  forwardPorts: v.optional(v.boolean()),
});
