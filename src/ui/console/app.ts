import type { HttpBindings } from "@hono/node-server";
import { type Context, Hono } from "hono";
import { bodyLimit } from "hono/body-limit";
import { stream } from "hono/streaming";
import { AmbitError, messageOf, UsageError } from "../../core/model/errors.ts";
import type { Environment } from "../../core/os/places.ts";
import { watchActivity } from "../review/activity.ts";
import type { Access, Workdir } from "./access.ts";
import { actionsFor, type Handlers } from "./actions.ts";
import { loadAssets } from "./assets.ts";
import { ownPageOnly, strictHeaders } from "./defences.ts";
import { ACTION_INPUTS, parseInput, TIMELINE_INPUT } from "./inputs.ts";
import type { Actions, OutputOf } from "./protocol.ts";

const LARGEST_BODY_MB = 2;
const LOCKED = { error: "This page has no valid token. For a new link, run: ambit console" };

type Scope = { Bindings: HttpBindings; Variables: { place: Workdir } };

/** Not a cookie: a browser sends those to every port of a host, and so to any server that an agent starts. */
const secretOf = (context: Context): string => context.req.header("authorization")?.replace(/^Bearer /, "") ?? "";

export function consoleApp(env: Environment, access: Access): Hono<Scope> {
  const app = new Hono<Scope>().use(strictHeaders(), ownPageOnly);
  for (const [path, { type, text }] of Object.entries(loadAssets())) {
    app.get(path, (context) => context.body(text, 200, { "content-type": `${type}; charset=utf-8` }));
  }

  app.post("/api/enter", (context) => {
    const token = access.enter(secretOf(context));
    return token ? context.json({ token }) : context.json(LOCKED, 401);
  });
  app.use("/api/*", async (context, next) => {
    const place = access.placeOf(secretOf(context));
    if (!place) return context.json(LOCKED, 401);
    context.set("place", place);
    return next();
  });
  app.use(
    bodyLimit({
      maxSize: LARGEST_BODY_MB * 1024 * 1024,
      onError: (context) => context.json({ error: `A request may have ${LARGEST_BODY_MB} MB at most.` }, 413),
    }),
  );
  app.post("/api/leave", (context) => {
    access.leave(secretOf(context));
    return context.json(null);
  });

  app.post("/api/timeline", async (context) => {
    const query = parseInput(TIMELINE_INPUT, await context.req.text());
    const gone = new AbortController();
    context.env.outgoing.once("close", () => gone.abort());
    context.header("content-type", "application/x-ndjson");
    return stream(
      context,
      async (lines) => {
        for await (const snapshot of watchActivity(env, query, gone.signal)) {
          await lines.writeln(JSON.stringify(snapshot));
        }
      },
      async (error, lines) => void (await lines.writeln(JSON.stringify({ error: error.message }))),
    );
  });

  const handlers = actionsFor(env);
  for (const name of Object.keys(handlers) as (keyof Actions)[]) {
    app.post(`/api/${name}`, async (context) =>
      context.json(await perform(handlers, name, await context.req.text(), context.get("place"))),
    );
  }

  return app.onError((error, context) => {
    const status = error instanceof UsageError ? 400 : error instanceof AmbitError ? 409 : 500;
    return context.json({ error: messageOf(error) }, status);
  });
}

async function perform<Name extends keyof Actions>(
  handlers: Handlers,
  name: Name,
  body: string,
  place: Workdir,
): Promise<OutputOf<Name>> {
  return handlers[name](parseInput(ACTION_INPUTS[name], body), place);
}
