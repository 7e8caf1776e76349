import * as v from "valibot";
import { hasTooManyAlternatives, MAX_ALTERNATIVES } from "../glob.ts";

/** The methods of HTTP and WebDAV. A misspelt one would be a ban that silently does not hold. */
const METHODS =
  "GET HEAD POST PUT PATCH DELETE OPTIONS TRACE QUERY PURGE LINK UNLINK SEARCH REPORT PROPFIND PROPPATCH MKCOL MKCALENDAR COPY MOVE LOCK UNLOCK MERGE ACL";

function mistakeInPath(text: string): string | undefined {
  if (!text.startsWith("/")) return `"${text}" is not a path. It starts with /, as in /v1/orders/**.`;
  if (/[?#]/.test(text)) return `"${text}": a rule cannot name a query or a fragment.`;
  if (/\\|\/\.\.?(\/|$)/.test(text)) return `"${text}": write the path without backslashes, . and ..`;
  if (/,\s/.test(text)) return `A list needs brackets: [${text}].`;
  return hasTooManyAlternatives(text) ? `"${text}" stands for over ${MAX_ALTERNATIVES} patterns.` : undefined;
}

const path = v.pipe(
  v.string(),
  v.check(
    (text) => mistakeInPath(text) === undefined,
    ({ input }) => mistakeInPath(input) ?? "",
  ),
);

const EMPTY = "An empty list matches no request. Leave the key out to match all.";

/** The keys that only a `network` rule has. */
export const requestBounds = {
  methods: v.optional(
    v.pipe(v.array(v.picklist(METHODS.split(" "))), v.minLength(1, EMPTY), v.description("HTTP methods, such as GET.")),
  ),
  paths: v.optional(
    v.pipe(
      v.array(path),
      v.minLength(1, EMPTY),
      v.description(
        "URL paths, with *, ** and {a,b}: /v1/orders/**. In ask and deny, a path covers all below it in any letter case.",
      ),
    ),
  ),
};
