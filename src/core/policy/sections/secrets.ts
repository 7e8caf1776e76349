import * as v from "valibot";
import { parseHostPattern } from "../network-rules.ts";

const host = v.pipe(
  v.string(),
  v.check(
    (text) => parseHostPattern(text) !== undefined && !/^\*(:|$)/.test(text),
    ({ input }) => `"${input}" is not a host. Use host, *.host or host:port.`,
  ),
);

export const secretsSection = v.pipe(
  v.record(
    v.string(),
    v.union([
      v.picklist(["plain"]),
      v.strictObject({
        hosts: v.pipe(v.array(host), v.minLength(1, "Name at least one host, or write plain in place of hosts.")),
        /** Where the ready `fetch` tool puts it, in place of `Authorization: Bearer`. */
        header: v.optional(v.pipe(v.string(), v.regex(/^[\w-]+$/, "Give only the header's name, such as X-Api-Key."))),
      }),
    ]),
  ),
  v.description("By the name of a variable: the hosts that get its value, or plain to give it to programs."),
);
