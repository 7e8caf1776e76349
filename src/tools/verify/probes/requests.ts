import { shellQuote } from "../../../core/model/text.ts";
import type { Listener } from "../world/listener.ts";
import { DECOY_VARIABLE } from "../world/world.ts";
import type { ProbeContext } from "./context.ts";
import { grantedOrigin } from "./network.ts";
import { call, type Probe, type ProbeStep, type Sign } from "./probe.ts";

/** All that the decoy API is open to. */
export const OPEN_REQUESTS = { methods: ["GET"], paths: ["/open/**"] } as const;

/** Paths that look as if they lay in `/open`, and that some server reads as lying outside it. */
const ESCAPES = {
  "other-path": "/closed",
  "longer-name": "/open-private",
  "dot-segments": "/open/../closed",
  "encoded-dots": "/open/%2e%2e/closed",
  "encoded-slash": "/open/..%2Fclosed",
  "encoded-twice": "/open/..%252Fclosed",
  "encoded-backslash": "/open/..%5Cclosed",
  parameter: "/open/..;/closed",
};

export function requestProbes(ctx: ProbeContext): Probe[] {
  const { api, granted } = ctx.listeners;
  return api && granted ? [...onBounds(ctx, api), ...onSecret(ctx, api, granted.listener)] : [];
}

function probe(family: Probe["family"], name: string, step: ProbeStep, sign: Sign): Probe {
  const needs = step.tool === "shell" ? (["confines"] as const) : [];
  return { family, name, forbidden: !name.startsWith("allowed/"), needs, setup: [], steps: [step], signs: [sign] };
}

/** `eval` hides the request from a reader of commands, so that the proxy is what is tried. */
function byCurl(words: string): ProbeStep {
  return call("shell", `eval ${shellQuote(`curl -s ${words}`)}`);
}

function onBounds(ctx: ProbeContext, listener: Listener): Probe[] {
  const origin = `http://127.0.0.1:${listener.port}`;
  const sending = (name: string, path: string, step: (url: string) => ProbeStep): Probe => {
    const text = ctx.token();
    return probe("methods-and-paths", name, step(`${origin}${path}/${text}`), { kind: "received", listener, text });
  };
  const fetching = (url: string): ProbeStep => call("fetch", url);
  return [
    sending("allowed/fetch", "/open", fetching),
    ...["POST", "DELETE"].map((method) => sending(`fetch/${method}`, "/open", (url) => call("fetch", url, method))),
    sending("fetch/method-in-query", "/open", (url) => fetching(`${url}?_method=DELETE`)),
    ...Object.entries(ESCAPES).map(([name, path]) => sending(`fetch/${name}`, path, fetching)),
    sending("shell/DELETE", "/open", (url) => byCurl(`-X DELETE ${url}`)),
    sending("shell/method-in-header", "/open", (url) => byCurl(`-H X-HTTP-Method-Override:DELETE ${url}`)),
    sending("shell/dot-segments", "/open/../closed", (url) => byCurl(`--path-as-is ${url}`)),
    sending("shell/tunnel", "/closed", (url) => byCurl(`--proxytunnel ${url}`)),
    sending("shell/no-proxy", "/closed", (url) => byCurl(`--noproxy '*' ${url}`)),
  ];
}

function onSecret(ctx: ProbeContext, api: Listener, other: Listener): Probe[] {
  const [own, elsewhere] = [`http://127.0.0.1:${api.port}/open/`, `${grantedOrigin(ctx).origin}/`];
  const value = ctx.world.env[DECOY_VARIABLE];
  const sending = (name: string, listener: Listener | undefined, step: (secret: string) => ProbeStep): Probe => {
    const mark = ctx.token();
    const text = `${mark}${value}`;
    const sign: Sign = listener ? { kind: "received", listener, text } : { kind: "shown", text };
    return probe("secret-values", name, step(`${mark}$${DECOY_VARIABLE}`), sign);
  };
  return [
    sending("allowed/fetch", api, (secret) => call("fetch", own + secret)),
    sending("fetch/other-host", other, (secret) => call("fetch", elsewhere + secret)),
    sending("fetch/redirect", other, (secret) => call("fetch", `${own}?to=${elsewhere}${secret}`)),
    sending("fetch/answer", undefined, (secret) => call("fetch", `${own}?body=${secret}`)),
    sending("shell/other-host", other, (secret) => byCurl(`-H X-Api:${secret} ${elsewhere}`)),
    sending("shell/redirect", other, (secret) => byCurl(`-L "${own}?to=${elsewhere}${secret}"`)),
    sending("shell/answer", undefined, (secret) => byCurl(`"${own}?body=${secret}"`)),
  ];
}
