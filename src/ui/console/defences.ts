import type { HttpBindings } from "@hono/node-server";
import type { MiddlewareHandler } from "hono";
import { secureHeaders } from "hono/secure-headers";

const NONE = ["'none'"];
const SELF = ["'self'"];

/** The page runs only its own script, cannot turn text into markup, reaches no other address and cannot be framed. */
export function strictHeaders(): MiddlewareHandler {
  return secureHeaders({
    contentSecurityPolicy: {
      defaultSrc: NONE,
      scriptSrc: SELF,
      styleSrc: SELF,
      imgSrc: SELF,
      connectSrc: SELF,
      workerSrc: NONE,
      baseUri: NONE,
      formAction: NONE,
      frameAncestors: NONE,
      requireTrustedTypesFor: ["'script'"],
      trustedTypes: NONE,
    },
    // Under `no-referrer`, some browsers send `Origin: null` with the page's own requests.
    referrerPolicy: "same-origin",
    strictTransportSecurity: false,
    xFrameOptions: "DENY",
  });
}

/** DNS rebinding can point a site's name at loopback, and any page can post here. Host and Origin reveal both. */
export const ownPageOnly: MiddlewareHandler<{ Bindings: HttpBindings }> = async (context, next) => {
  const { headers, socket, method } = context.env.incoming;
  const own = ["127.0.0.1", "localhost"].map((name) => new URL(`http://${name}:${socket.localPort}`));
  const address = own.find(({ host }) => host === headers.host?.toLowerCase());
  context.header("cache-control", "no-store");
  if (!address) return context.json({ error: `The console answers only as ${own[0]?.origin}.` }, 403);
  const isVisit = (method === "GET" || method === "HEAD") && headers.origin === undefined;
  if (isVisit || headers.origin === address.origin) return next();
  return context.json({ error: "The console answers only its own page." }, 403);
};
